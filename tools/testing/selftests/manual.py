# SPDX-License-Identifier: GPL-2.0
"""The code that the manual shows."""

import re
import textwrap

from common import TOP

PAGES = sorted((TOP / "Documentation").glob("*.rst"))
BLOCK = re.compile(r"^\.\. code-block:: (\w+)\n(?: +:name: (\S+)\n)?\n((?:(?:   .*)?\n)+)", re.M)


def named(name):
    (text,) = (b[2] for page in PAGES for b in BLOCK.findall(page.read_text()) if b[1] == name)
    return textwrap.dedent(text).strip()


def commands(page):
    """Those after a $ prompt."""
    blocks = (
        text for language, _, text in BLOCK.findall(page.read_text()) if language == "console"
    )
    return [command for text in blocks for command in re.findall(r"^ +\$ (.*)", text, re.M)]

# SPDX-License-Identifier: GPL-2.0
project: str = "mig-mdev"
highlight_language: str = "none"
html_show_copyright: bool = False

# SPDX-License-Identifier: MIT
"""What each call leaves behind, so that a movable worker knows which ones to record."""

import re
from typing import Any

from ctype import SpecError
from model import Function, Library
from roles import allow

# The specification's word for each enum leaves. The first match counts, in this order.
WITH_SUBJECT = {"loads": "CODE_LOADED", "changes": "CHANGE", "sets": "SETTING"}
PLAIN = {"changes_held": "HELD_CHANGED", "shares": "SHARED", "work": "WORK", "nothing": "NOTHING"}


def from_signature(function: Function) -> str:
    """Work in a stream is over by the time of a save, and objects are seen to come and go."""
    in_stream = any(arg.kind and arg.kind.is_stream for arg in function.with_role("USE"))
    if function.is_routine or (in_stream and "async" in function.mode):
        return "WORK"
    if any(arg.role in ("NEW", "DESTROY") or "CREATES" in arg.flags for arg in function.args):
        return "NOTHING"
    raise SpecError(f"{function.name}: say under `leaves` what a restore must bring back of it")


def classify(library: Library, text: dict[str, Any]) -> None:
    allow(text, *WITH_SUBJECT, *PLAIN)
    rules = [
        (pattern, leaves, [names] if isinstance(names, str) else names)
        for word, leaves in WITH_SUBJECT.items()
        for pattern, names in text.get(word, {}).items()
    ]
    rules += [(each, leaves, [""]) for word, leaves in PLAIN.items() for each in text.get(word, [])]
    for pattern, _, _ in rules:
        if not any(re.fullmatch(pattern, function.name) for function in library.calls):
            raise SpecError(f"leaves: no call is named like {pattern}")
    for function in library.calls:
        rule = next((rule for rule in rules if re.fullmatch(rule[0], function.name)), None)
        function.leaves = rule[1] if rule else from_signature(function)
        function.subject, *function.key = rule[2] if rule else [""]

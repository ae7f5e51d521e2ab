# SPDX-License-Identifier: MIT
"""A library as its specification and its facts describe it. The writers read only this."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ctype import Types

# A library has this many call numbers, and this many kinds of object.
CALLS_PER_LIBRARY, KINDS_PER_LIBRARY = 0x1000, 0x100
WAYS_TO_SAVE = "calls", "transient", "in_guest"
# A word of C that is not a member's name.
NAME = re.compile(r"(?<![\w.])(?<!->)\w+")


@dataclass
class Kind:
    name: str
    number: int
    # What its typedef stands for, which is the same in every library that has a name for it.
    type: str = ""
    invalid: str = "CUDA_ERROR_INVALID_HANDLE"
    contextless: bool = False
    ordered: bool = False
    ends_with_owner: bool = False
    guest: str = ""
    worker: str = ""
    # One of WAYS_TO_SAVE, or the worker's function for what replaying its calls leaves out.
    saved: str = ""

    @property
    def is_stream(self) -> bool:
        return self.name == "stream"

    @property
    def constant(self) -> str:
        return f"KIND_{self.name.upper()}"


@dataclass
class Reference:
    """A handle within an array's element or a struct. Without a kind, a device pointer."""

    offset: int
    kind: Kind | None
    optional: bool = False


@dataclass
class Arg:
    name: str
    ctype: str
    # An enum arg_role, an enum arg_format and some of enum arg_flag, as in wire/call.h.
    role: str = "LOCAL"
    format: str = "HEX"
    flags: set[str] = field(default_factory=set)
    # Of the value, or of what it points to.
    size: int = 8
    element: str = ""
    kind: Kind | None = None
    or_kind: Kind | None = None
    # The argument that is a new object's parent, owns an array's handles, or has the rest's size.
    related: str = ""
    # A C expression: an array's length, a device pointer's bytes, or a new object's flags.
    amount: str = ""
    max: int = 0
    # A C expression: where it holds, an array is not sent, because it is in device memory.
    where: str = ""
    realigned: bool = False
    # C expressions in a routine: what the library gets instead, and the value of a carried one.
    passed: str = ""
    source: str = ""
    # Its place in the signature, which in a routine need not be its place on the wire.
    declared_at: int = 0
    references: list[Reference] = field(default_factory=list)
    # C expressions in `element` that must hold for it to be forwarded.
    conditions: list[str] = field(default_factory=list)
    # Its place among the command's words, and among the reply's results.
    word: int | None = None
    result: int | None = None


@dataclass
class Function:
    name: str
    returns: str = ""
    args: list[Arg] = field(default_factory=list)
    # Not 0 if it crosses the channel.
    number: int = 0
    mode: list[str] = field(default_factory=list)
    # It is in the library's headers, and is not a call of our own.
    public: bool = True
    reply: str = ""
    absent: str = ""
    also: str = ""
    any_time: bool = False
    untraced: bool = False
    guest_only: bool = False
    unsafe: bool = False
    remembered: bool = False
    alters: bool = False
    # Hooks: each is a C function's name, or an expression.
    guest: str = ""
    before: str = ""
    host: str = ""
    worker: str = ""
    after: str = ""
    # The pattern in the specification that it is one expansion of.
    family: str = ""
    is_routine: bool = False
    # The call, in C, that tells a routine how much workspace it needs.
    query: str = ""
    # An enum leaves, as in worker/core/library.h. Then C expressions: the object that it loads,
    # changes or sets something in, and those that tell one setting from another.
    leaves: str = ""
    subject: str = ""
    key: list[str] = field(default_factory=list)

    @property
    def declared(self) -> list[Arg]:
        """The arguments in its signature."""
        own = (arg for arg in self.args if "CARRIED" not in arg.flags)
        return sorted(own, key=lambda arg: arg.declared_at)

    def with_role(self, *roles: str) -> list[Arg]:
        return [arg for arg in self.args if arg.role in roles]

    def position(self, name: str) -> int:
        return [arg.name for arg in self.args].index(name)

    def substitute(self, expression: str, spell: Callable[[Arg], str]) -> str:
        """Replaces each argument's name."""
        return substitute(expression, {arg.name: spell(arg) for arg in self.args})


@dataclass
class Library:
    name: str
    types: Types
    facts: dict[str, Any]
    number: int = 0
    soname: str = ""
    # The worker's function that opens the host's library, if dlopen() of the soname will not do.
    opener: str = ""
    # The manual's list of its functions.
    # The reasons for being absent that the manual's share of working functions leaves out.
    uncounted: list[str] = field(default_factory=list)
    list_path: Path | None = None
    # The library whose types and objects it shares. Every library's first is the driver.
    base: "Library | None" = None
    # What the arguments of every routine start with, and their hooks.
    routine: Function | None = None
    # Its routines are invoked with a struct task, and not with a handle of the library's.
    has_tasks: bool = False
    # From a CUresult's name, or "other", to the library's own status.
    statuses: dict[str, str] = field(default_factory=dict)
    includes: dict[str, list[str]] = field(default_factory=dict)
    own_types: list[str] = field(default_factory=list)
    kinds: list[Kind] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    # From each function that has no entry to the reason.
    absent: dict[str, str] = field(default_factory=dict)
    # From a pattern of names to how they find their slice, where their signature does not say.
    routes: dict[str, str] = field(default_factory=dict)

    @property
    def is_driver(self) -> bool:
        """Its results are CUresult, and its guest library has the channel."""
        return self.name == "cuda"

    @property
    def all_kinds(self) -> list[Kind]:
        return self.kinds + (self.base.all_kinds if self.base else [])

    @property
    def calls(self) -> list[Function]:
        return sorted((f for f in self.functions if f.number), key=lambda f: f.number)

    @property
    def public(self) -> list[Function]:
        return [function for function in self.functions if function.public]

    @property
    def hosted(self) -> list[Function]:
        """What the host's library and the simulator have."""
        return [function for function in self.public if not function.guest_only]

    def per_thread(self, symbol: str) -> str:
        """The symbol that a program built for per-thread default streams calls, if any."""
        suffix = self.facts["functions"].get(symbol, {}).get("per_thread")
        return f"{symbol}_{suffix}" if suffix else ""

    def since(self, symbol: str) -> int:
        return int(self.facts["functions"].get(symbol, {}).get("since", 0))


def names_in(expression: str) -> set[str]:
    return set(NAME.findall(expression))


def substitute(expression: str, names: dict[str, str]) -> str:
    return NAME.sub(lambda word: names.get(word[0], word[0]), expression)


def parameters(declared: list[list[str]]) -> list[Arg]:
    """A parameter that is written as an array is a pointer."""
    return [
        Arg(name, re.sub(r"\[\]$", " *", ctype), declared_at=index)
        for index, (ctype, name) in enumerate(declared)
    ]

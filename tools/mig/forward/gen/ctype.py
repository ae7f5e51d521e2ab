# SPDX-License-Identifier: MIT
"""C types, as text such as "const CUuuid *" or "char[16]", and what the facts say about them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# The size of each type that needs no header, and the enum arg_format of its values.
SCALARS = {
    "bool": (1, "BOOL"),
    "_Bool": (1, "BOOL"),
    "float": (4, "FLOAT"),
    "double": (8, "FLOAT"),
    "size_t": (8, "UNSIGNED"),
    "signed char": (1, "SIGNED"),
}
for _name, _size in {"char": 1, "short": 2, "int": 4, "long": 8, "long long": 8}.items():
    SCALARS[_name] = SCALARS[f"int{8 * _size}_t"] = _size, "SIGNED"
    SCALARS[f"unsigned {_name}"] = SCALARS[f"uint{8 * _size}_t"] = _size, "UNSIGNED"


class SpecError(Exception):
    pass


@dataclass
class Member:
    ctype: str
    name: str
    offset: int
    bits: int = 0


def declare(ctype: str, name: str) -> str:
    base, bracket, counts = ctype.partition("[")
    return f"{base}{'' if base.endswith('*') else ' '}{name}{bracket}{counts}"


def parse_declarations(text: str) -> list[list[str]]:
    """The type and the name of each in "int *a, char b[2]"."""
    found = []
    for each in filter(None, map(str.strip, text.split(","))):
        match = re.fullmatch(r"(.*[ *])(\w+)((?:\[\d+\])*)", each)
        if not match:
            raise SpecError(f'"{each}" is not a type and a name')
        found.append([match[1].strip() + match[3], match[2]])
    return found


def unqualified(ctype: str) -> str:
    return ctype.removesuffix("const") if "*" in ctype else ctype.removeprefix("const ")


class Types:
    def __init__(self, facts: dict[str, Any]) -> None:
        self.facts = facts

    def names(self, ctype: str) -> Iterator[str]:
        """The type, and what each typedef in turn stands for."""
        yield (ctype := unqualified(ctype))
        if "is" in self.facts.get(ctype, {}):
            yield from self.names(self.facts[ctype]["is"])

    def resolve(self, ctype: str) -> str:
        return list(self.names(ctype))[-1]

    def sort(self, ctype: str) -> str:
        """One of scalar, array, pointer, callback, struct, union, void and opaque."""
        name = self.resolve(ctype)
        fact = self.facts.get(name, {})
        if name.endswith(("]", "*")):
            return "array" if name.endswith("]") else "pointer"
        if name in SCALARS or "values" in fact:
            return "scalar"
        if fact:
            return "callback" if "params" in fact else name.split()[0]
        return "void" if name == "void" else "opaque"

    def pointee(self, ctype: str) -> str:
        return self.resolve(ctype).removesuffix("*").strip()

    def elements(self, ctype: str) -> tuple[str, int]:
        base, count, inner = re.split(r"\[(\d*)\]", self.resolve(ctype), maxsplit=1)
        return base + inner, int(count or 0)

    def members(self, ctype: str) -> list[Member]:
        return [Member(*member) for member in self.facts[self.resolve(ctype)]["members"]]

    def format(self, ctype: str) -> str:
        if self.sort(ctype) != "scalar" or self.is_device_pointer(ctype):
            return "HEX"
        name = self.resolve(ctype)
        if name in SCALARS:
            return SCALARS[name][1]
        return "SIGNED" if min(self.facts[name]["values"].values()) < 0 else "UNSIGNED"

    def is_device_pointer(self, ctype: str) -> bool:
        return "CUdeviceptr" in self.names(ctype)

    def size(self, ctype: str) -> int:
        """A void pointer's elements are bytes."""
        sort, name = self.sort(ctype), self.resolve(ctype)
        if sort == "array":
            element, count = self.elements(ctype)
            return count * self.size(element)
        if sort == "scalar":
            return SCALARS.get(name, (4,))[0]
        if sort == "opaque":
            raise SpecError(f"the headers do not say what is in {ctype}")
        return int({"pointer": 8, "callback": 8, "void": 1}.get(sort) or self.facts[name]["size"])

    def align(self, ctype: str) -> int:
        if self.sort(ctype) == "array":
            return self.align(self.elements(ctype)[0])
        return int(self.facts.get(self.resolve(ctype), {}).get("align") or self.size(ctype))

    def define(self, name: str, body: str | dict[str, int]) -> None:
        """Adds an enum or a struct of our own, laid out as a compiler would."""
        if isinstance(body, dict):
            self.facts[name] = {"values": body}
            return
        members, end = [], 0
        for ctype, member in (declared := parse_declarations(body)):
            end += -end % self.align(ctype)
            members.append([ctype, member, end])
            end += self.size(ctype)
        align = max(self.align(ctype) for ctype, _ in declared)
        self.facts[name] = {"size": end + -end % align, "align": align, "members": members}

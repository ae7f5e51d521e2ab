# SPDX-License-Identifier: MIT
"""Reads a specification and its facts."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ctype import SpecError, Types, parse_declarations
from model import CALLS_PER_LIBRARY, KINDS_PER_LIBRARY, Function, Kind, Library, parameters
from roles import Roles, allow, merge
from routines import read_routine
from saving import classify

DRIVER = Path(__file__).resolve().parents[1] / "spec/cuda.yaml"
UNLISTED = "it is private to NVIDIA's own libraries"
MODES = "async", "blocks", "observes", "contextless", "capturable", "drains"
HOOKS = "guest", "before", "host", "worker", "after"
SWITCHES = "any_time", "untraced", "guest_only", "unsafe", "remembered", "alters"


class Loader(yaml.CSafeLoader):
    """YAML lets a key's second entry replace its first in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise SpecError(f"line {key.start_mark.line + 1}: {key.value} is there twice")
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def expand(pattern: str) -> list[str]:
    """The names of a family such as "a{S,D}x{,_64}", in the order in which a shell gives them."""
    parts = (part.split(",") for part in re.split("[{}]", pattern))
    return ["".join(each) for each in itertools.product(*parts)]


def read_function(library: Library, roles: Roles, name: str, entry: dict[str, Any]) -> Function:
    allow(entry, "number", "mode", "args", "params", "reply", "absent", "also", *HOOKS, *SWITCHES)
    fact = library.facts["functions"].get(name, {})
    if ("params" in entry) == ("params" in fact):
        raise SpecError("a call of our own needs params, and one in the headers takes theirs")
    params = fact["params"] if "params" in fact else parse_declarations(entry["params"])
    plain = {key: value for key, value in entry.items() if key not in ("args", "params", "mode")}
    # Of a few of the driver's functions, the headers give only the version.
    returns = fact.get("returns", "CUresult" * bool(fact))
    function = Function(name, returns, public=bool(fact), **plain)
    function.args = parameters(params)
    function.mode = list(merge(entry.get("mode")))
    allow(dict.fromkeys(function.mode), *MODES)
    if "number" not in entry and library.soname and not (function.guest and function.public):
        raise SpecError("it needs a number, or a hook in the guest")
    # Another library's status is the first result of its calls.
    roles.assign(function, entry.get("args", {}), first_result=int(not library.is_driver))
    return function


def members(entries: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each function's family, name and entry. A family's numbers go up from its own."""
    for family, entry in entries.items():
        for index, name in enumerate(expand(family)):
            number = {"number": entry["number"] + index} if "number" in (entry or {}) else {}
            yield family, name, (entry or {}) | number


def read_functions(library: Library, roles: Roles, text: dict[str, Any]) -> None:
    numbers: dict[int, str] = {}
    first, routines = library.number * CALLS_PER_LIBRARY, text.get("routines", {})
    for family, name, entry in members(text["functions"] | routines):
        try:
            if list(entry) == ["absent"] and name in library.facts["functions"]:
                library.absent[name] = entry["absent"]
                continue
            if "number" in entry and not first < entry["number"] < first + CALLS_PER_LIBRARY:
                raise SpecError(f"numbers go from {first + 1} to {first + CALLS_PER_LIBRARY - 1}")
            if family in routines:
                function = read_routine(library, roles, name, entry, text["routine"])
            else:
                function = read_function(library, roles, name, entry)
            if function.number and numbers.setdefault(function.number, name) != name:
                raise SpecError(f"{numbers[function.number]} has that number")
        except SpecError as error:
            raise SpecError(f"{name}: {error}") from None
        function.family = family
        library.functions.append(function)


def explain_the_rest(library: Library, patterns: dict[str, str]) -> None:
    present = {name for function in library.functions for name in (function.name, function.also)}
    for name in sorted(set(library.facts["functions"]) - present - set(library.absent)):
        reasons = [reason for reason, pattern in patterns.items() if re.fullmatch(pattern, name)]
        if not reasons:
            raise SpecError(f"{name} has no entry, and no reason for being absent")
        library.absent[name] = reasons[0]


def read(path: Path, *, as_base: bool = False) -> Library:
    """Of a base, only the types and the objects are read."""
    text = yaml.load(path.read_text(), Loader)
    direct = "number", "soname", "statuses", "includes", "opener", "routes"
    allow(text, "library", "facts", "since", "objects", "types", "structs", "functions", "absent",
          "extends", "routine", "routines", "unlisted", "uncounted", "list", "leaves",
          *direct)  # fmt: skip
    facts = json.loads((path.parent / text["facts"]["file"]).read_text())
    library = Library(text["library"], Types(dict(facts["types"])), facts)
    if library_base := text.get("extends", DRIVER if text.get("number") else None):
        base = library.base = read(path.parent / library_base, as_base=True)
        library.types.facts |= base.types.facts
        library.statuses = base.statuses
    vars(library).update({key: text[key] for key in direct if key in text})
    for version, names in text.get("since", {}).items():
        for name in names:
            facts["functions"][name]["since"] = version
    for name, body in text.get("types", {}).items():
        library.types.define(name, body)
        library.own_types.append(name)
    first = library.number * KINDS_PER_LIBRARY + 1
    for number, (name, entry) in enumerate(text.get("objects", {}).items(), first):
        allow(entry, *(set(Kind.__annotations__) - {"name", "number"}))
        kind = Kind(name, number, **entry)
        if kind.type and library.types.sort(kind.type) != "pointer":
            raise SpecError(f"{name}: {kind.type} is not a handle in the headers")
        if not kind.saved:
            raise SpecError(f"{name}: say under `saved` how a restore brings it back")
        kind.type = library.types.resolve(kind.type)
        library.kinds.append(kind)

    if as_base:
        return library
    library.uncounted = text.get("uncounted", [])
    library.list_path = path.parent / text["list"] if "list" in text else None
    read_functions(library, Roles(library.types, library.all_kinds, text.get("structs", {})), text)
    for family in text.get("unlisted", []):
        library.absent |= dict.fromkeys(expand(family), UNLISTED)
    if library.calls:
        explain_the_rest(library, text.get("absent", {}))
        classify(library, text.get("leaves", {}))
    return library

# SPDX-License-Identifier: MIT
"""Reads the entry of a routine: a call that works in its handle's stream."""

from typing import Any

from ctype import SpecError, parse_declarations
from model import Arg, Function, Library, names_in, parameters
from roles import Role, Roles, allow, merge

Entry = dict[str, Any]


def role_of(library: Library, arg: Arg, entry: Entry, shared: Entry) -> Role:
    """From the entry, from its type or from its name. One that is only a C expression is a span."""
    rebuilder = shared.get("descriptors", {}).get(library.types.resolve(arg.ctype))
    if rebuilder and arg.name not in entry:
        return {"in": None, "optional": None, "passed": rebuilder.replace("$", arg.name)}
    given = entry.get(arg.name, shared["args"].get(arg.name))
    if isinstance(given, str) and "(" in given:
        return {"span": given}
    return merge(given)


def in_checking_order(args: list[Arg], given: dict[str, Role]) -> list[Arg]:
    """An array or a struct comes before those whose amounts depend on it."""
    blocks = {arg.name: arg for arg in args if "in" in given[arg.name]}
    ordered: dict[str, Arg] = {}

    def add(arg: Arg, waiting: set[str]) -> None:
        named = names_in(" ".join(map(str, given[arg.name].values())))
        for name in sorted(named & set(blocks) - waiting):
            add(blocks[name], waiting | {name})
        ordered.setdefault(arg.name, arg)

    for arg in args:
        add(arg, {arg.name})
    return list(ordered.values())


def query_call(library: Library, function: Function, query: Entry) -> str:
    """The routine's sibling is given its arguments of the same names."""
    name = function.name + query["suffix"]
    if name not in library.facts["functions"]:
        return ""
    known = {arg.name.lower(): arg.name for arg in function.declared}
    known |= {key.lower(): value for key, value in query["results"].items()}
    wanted = [param.lower() for _, param in library.facts["functions"][name]["params"]]
    if unknown := set(wanted) - set(known):
        raise SpecError(f"it has no {min(unknown)} for {name}")
    return f"{name}({', '.join(known[param] for param in wanted)})"


def read_routine(
    library: Library, roles: Roles, name: str, entry: Entry, shared: Entry
) -> Function:
    hooks = "guest", "before", "worker"
    allow(shared, "mode", "carries", "args", "tasks", "descriptors", "query", *hooks)
    if name not in library.facts["functions"] or "number" not in entry:
        raise SpecError("a routine is in the headers, and has a number")
    fact = library.facts["functions"][name]
    handle, *others = parameters(fact["params"])
    carried = parameters(parse_declarations(shared["carries"]))
    extra = parameters(parse_declarations(entry.get("carries", "")))
    args = [handle, *carried, *extra, *others]
    given = {arg.name: role_of(library, arg, entry, shared) for arg in args}
    query = shared.get("query")
    if query and name.endswith(query["suffix"]):
        # It reads none of its routine's memory, and shares its entry, so names may be missing.
        given = {key: {"span": 0} if "span" in role else role for key, role in given.items()}
        given |= {k: {"out": 1} for k in given if k.lower() in map(str.lower, query["results"])}
    elif not query:
        allow(entry, "number", "carries", *given)
    for arg in args:
        arg.passed = given[arg.name].pop("passed", "")
        arg.source = given[arg.name].pop("is", "")
        if arg.passed and not shared.get("tasks"):
            raise SpecError(f"{arg.name}: only a task's argument is passed as another")
        if bool(arg.source) != (arg in extra):
            raise SpecError(f'{arg.name}: what an entry carries, and only that, has an "is"')

    function = Function(name, fact["returns"], in_checking_order(args, given), entry["number"])
    function.mode, function.is_routine = list(merge(shared["mode"])), True
    roles.assign(function, given, first_result=1)
    for arg in carried + extra:
        arg.flags.add("CARRIED")
    for arg in others:
        arg.flags |= {"SIZE"} if arg.ctype in ("int", "int64_t", "long long") else set()
    function.query = query_call(library, function, query) if query else ""
    library.has_tasks = shared.get("tasks", False)
    library.routine = Function(
        f"{library.name}_routine",
        fact["returns"],
        [handle, *carried],
        **{hook: shared[hook] for hook in hooks},
    )
    return function

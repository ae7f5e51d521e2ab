# SPDX-License-Identifier: MIT
"""For the tests: a library as a Python module, and an echo of its host library."""

import json
from typing import Any

import ctext
from model import Arg, Function, Library, names_in


def plain(value: Any) -> Any:
    return sorted(value) if isinstance(value, set) else vars(value)


def python_module(library: Library) -> str:
    values = {name: value for name, (_, value) in library.facts["constants"].items()}
    for fact in library.types.facts.values():
        values |= fact.get("values", {})
    tables: dict[str, Any] = {
        "KINDS": {kind.name: kind for kind in library.kinds},
        "FUNCTIONS": {function.name: function for function in library.functions},
        "ABSENT": library.absent,
    }
    lines = [f"{name} = {value!r}" for name, value in values.items()]
    lines += [
        f"{name} = json.loads({json.dumps(table, default=plain)!r})"
        for name, table in tables.items()
    ]
    head = '"""Generated from the specification. Do not edit."""\nimport json\n'
    return head + "\n".join(lines) + "\n"


def recorded(library: Library, arg: Arg) -> str:
    """The address and the size of what says most about an argument."""
    types, name = library.types, arg.name
    if arg.role == "TEXT":
        return f"{name}, {name} ? strlen({name}) : 0"
    if (arg.role == "IN" and "BY_VALUE" not in arg.flags) or {"INOUT", "UPDATED"} & arg.flags:
        return f"{name}, {arg.size} * (size_t)({arg.amount or 1})"
    if arg.role == "REST":
        return f"{name}, {arg.related}"
    pointee = types.pointee(arg.ctype)
    if arg.role == "LOCAL" and pointee.startswith("const ") and types.sort(pointee) == "struct":
        return f"{name}, sizeof(*{name})"
    return f"&{name}, sizeof({name})"


def echo_function(library: Library, function: Function) -> str:
    def amount(arg: Arg) -> str:
        return arg.amount if arg.role == "OUT" else "1"

    # The library gets what the worker has made from these, and cannot see into that.
    made = {arg.name for arg in function.args if arg.passed}
    opaque = made | {arg.name for arg in function.args if names_in(arg.amount) & made}

    def shown(arg: Arg) -> str:
        return f"&{arg.name}, sizeof({arg.name})" if arg.name in opaque else recorded(library, arg)

    # An array's length may be a result too, so arrays are filled first.
    results = function.with_role("OUT") + function.with_role("RESULT", "NEW")
    results = [arg for arg in results if arg.name not in opaque]
    return ctext.define(
        ctext.signature(function),
        "echo_begin(__func__);",
        *(f'echo_argument("{a.name}", {shown(a)});' for a in function.declared),
        *(f'echo_result("{a.name}", {a.name}, {a.size} * (size_t)({amount(a)}));' for a in results),
        f"{'return ' * (function.returns != 'void')}echo_end(__func__);",
    )


def echo(library: Library) -> str:
    includes = "<string.h>", f"{library.name}_api.h", "echo.h", *library.includes.get("wire", [])
    return ctext.source(includes, (echo_function(library, f) for f in library.hosted))

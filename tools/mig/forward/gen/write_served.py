# SPDX-License-Identifier: MIT
"""Writes a library that is served wholly in the guest. See Documentation/runtime.rst.

usage: write_served.py SPEC DIRECTORY     the build's files
       write_served.py SPEC --update      the manual's page, which is committed
       write_served.py SPEC --check       fails if that is out of date
"""

import re
import textwrap
from pathlib import Path
from pprint import pformat

import command
import ctext
import served
from ctype import SpecError, Types, declare
from served import Edition, Export, Served
from write_api import constant, definitions, each
from write_support import share

MANUAL = Path(__file__).resolve().parents[4] / "Documentation"
FORMATS = {
    "SIGNED": ("%lld", "long long"),
    "BOOL": ("%lld", "long long"),
    "UNSIGNED": ("%llu", "unsigned long long"),
    "HEX": ("%#llx", "unsigned long long"),
    "FLOAT": ("%g", "double"),
}


def api(library: Served) -> str:
    types, driver = library.types, library.driver
    own = [name for name in types.facts if not driver or name not in driver.facts["types"]]
    lines = [
        f'#define SERVED_NAME "{library.text["name"]}"',
        *definitions(types, own),
        *(constant(name, *fact) for name, fact in library.constants.items()),
        each("SERVED_STATUSES", types.facts[types.resolve(library.status)]["values"]),
    ]
    if driver:
        lines += [f"#define {n}_since {driver.since(n)}" for n in driver.facts["functions"]]
    includes = "<stdbool.h>", "<stddef.h>", "<stdint.h>", *["cuda_api.h"] * bool(driver)
    return ctext.header(includes, lines)


def layout(types: Types, ctype: str) -> object:
    """What two types must have in common for a value of one to pass as the other."""
    if types.sort(ctype) == "pointer" and types.sort(types.pointee(ctype)) == "struct":
        return "pointer", types.size(types.pointee(ctype))
    return types.size(ctype)


def pass_through(library: Served, export: Export) -> str:
    assert library.driver
    theirs, arguments = library.driver.facts["functions"][export.action]["params"], []
    types = Types(library.driver.types.facts | library.types.facts)
    if len(theirs) != len(export.params):
        raise SpecError(f"{export.symbol}: {export.action} takes {len(theirs)} arguments")
    for (wanted, _), (given, name) in zip(theirs, export.params, strict=True):
        if layout(types, wanted) != layout(types, given):
            raise SpecError(f"{export.symbol}: {name} cannot pass as {wanted}")
        if types.sort(given) == "struct":
            arguments.append(f"((union {{ {given} ours; {wanted} theirs; }}){{ {name} }}).theirs")
        else:
            arguments.append(f"({wanted}){name}")
    return f"DRIVER({', '.join([export.action, *arguments])})"


def action(library: Served, export: Export) -> str:
    if library.driver and export.action in library.driver.facts["functions"]:
        return pass_through(library, export)
    if export.action.isidentifier() and export.action.islower():
        return f"{export.action}({', '.join(name for _, name in export.params)})"
    return export.action


def shown(types: Types, ctype: str, value: str) -> tuple[str, list[str]]:
    """The format of a value in the trace, and its arguments."""
    if types.sort(ctype) == "struct":
        parts = [shown(types, m.ctype, f"{value}.{m.name}") for m in types.members(ctype)]
        return "{" + ", ".join(text for text, _ in parts) + "}", [v for _, vs in parts for v in vs]
    if types.sort(ctype) == "array":
        return "...", []
    text, cast = FORMATS[types.format(ctype)]
    return text, [f"({cast}){value}"]


def trace(library: Served, export: Export) -> str:
    parts = [(name, *shown(library.types, ctype, name)) for ctype, name in export.params]
    text = ", ".join(f"{name}={text}" for name, text, _ in parts)
    values = "".join(f", {value}" for _, _, values in parts for value in values)
    line = f'"%s = %s{f" ({text})" * bool(text)}", __func__, status_name(status_){values}'
    return f"if (served_tracing()) served_trace(SERVED_NAME, {line});"


def signature(export: Export) -> str:
    params = ", ".join(declare(*param) for param in export.params) or "void"
    return f"{declare(export.returns, export.symbol)}({params})"


def function(library: Served, export: Export) -> str:
    lines, after = [], library.text["status"].get("after", "")
    result = action(library, export)
    if export.absent:
        if not library.text["status"].get("quiet"):
            lines = [
                "static _Atomic bool said;",
                f'served_absent(SERVED_NAME, __func__, "{export.absent}", &said);',
            ]
        result = library.text["status"]["absent"]
    elif export.per_thread:
        for ctype, default in library.text["per_thread"].items():
            lines += [f"{n} = {n} ?: {default};" for t, n in export.params if t == ctype]
    result = re.sub(r"\bPER_THREAD\b", str(export.per_thread).lower(), result)
    if export.before:
        result = f"{export.before} ?: ({result})"
    if export.untraced or export.returns != library.status:
        lines.append(f"{'return ' * (export.returns != 'void')}{result};")
    else:
        lines += [f"{library.status} status_ = {result};", trace(library, export)]
        lines.append(f"return {after * (not export.reports)}(status_);")
    return ctext.define(signature(export), *lines)


def header(library: Served, edition: Edition) -> str:
    return ctext.header([f"{library.name}_api.h"], (f"{signature(e)};" for e in edition.exports))


def source(library: Served, edition: Edition) -> str:
    lines = [
        f"#define EDITION_VERSION {edition.version}",
        "#define NAME_OF(name) status == name ? #name :",
        ctext.define(
            f"static const char *status_name({library.status} status)",
            'return SERVED_STATUSES(NAME_OF) "?";',
        ),
        *(function(library, export) for export in edition.exports),
    ]
    includes = f"{edition.name}.h", "forward/guest/served/served.h", *library.text["includes"]
    return ctext.source(includes, lines)


def version_script(edition: Edition) -> str:
    names = "".join(f"\t{export.symbol};\n" for export in edition.exports)
    return f"{edition.symbol_version} {{\nglobal:\n{names}local: *;\n}};\n".lstrip()


def python_module(library: Served) -> str:
    values = {name: value for name, (_, value) in library.constants.items()}
    for fact in library.types.facts.values():
        values |= fact.get("values", {})
    reasons = {e.name: {x.symbol: x.absent for x in e.exports} for e in library.editions}
    lines = [f"{name} = {value!r}" for name, value in values.items()]
    lines.append("# For each edition and symbol, why it is absent, or nothing if it is not.")
    lines.append(f"EDITIONS = {pformat(reasons, width=200)}")
    return '"""Generated from the specification. Do not edit."""\n' + "\n".join(lines) + "\n"


def listing(title: str, groups: dict[str, set[str]]) -> list[str]:
    parts = [f"{title}\n{'=' * len(title)}\n"]
    for heading, names in groups.items():
        listed = ", ".join(sorted(names))
        text = textwrap.fill(listed, 100, initial_indent="    ", subsequent_indent="    ")
        parts += [f"{heading[0].upper()}{heading[1:]}\n{text}\n"] * bool(names)
    return parts


def refusal(library: Served, export: Export) -> str:
    """Why a function does not work, even if it is the driver's that refuses."""
    driver = library.driver
    called = re.findall(r"\bcu[A-Z]\w+", export.action)
    if driver and called and all(name in driver.absent for name in called):
        return driver.absent[called[0]]
    return export.absent


def page(library: Served) -> str:
    reasons: dict[str, set[str]] = {}
    for edition in library.editions:
        for export in edition.exports:
            stem = re.sub(r"(_v\d)?(_pt..)?$", "", export.symbol)
            reasons.setdefault(stem, set()).add(refusal(library, export))
    areas = library.text["page"]["areas"]
    works: dict[str, set[str]] = {area: set() for area in areas}
    absent: dict[str, set[str]] = {}
    for name, found in reasons.items():
        if "" in found:
            works[next(area for area in areas if re.search(areas[area], name))].add(name)
        else:
            absent.setdefault(min(found), set()).add(name)
    absent = {reason: absent[reason] for reason in sorted(absent, key=str.lower)}
    uncounted = library.driver.uncounted if library.driver else []
    title, count = library.text["page"]["title"], sum(map(len, works.values()))
    return "\n".join(
        [
            ".. SPDX-License-Identifier: MIT",
            ".. Written by scripts/spec-regen from tools/mig/forward/spec. Do not edit.\n",
            f"{'=' * len(title)}\n{title}\n{'=' * len(title)}\n",
            library.text["page"]["head"].format(
                works=count,
                absent=len(reasons) - count,
                share=share(count, (why for why in absent for _ in absent[why]), uncounted),
            ),
            *listing("What works", works),
            *listing("What does not, and why", absent),
        ]
    )


def generate(path: Path, target: str) -> None:
    library = served.read(path)
    if not target.startswith("--"):
        Path(target, f"{library.name}_api.h").write_text(api(library))
        Path(target, f"{library.name}_spec.py").write_text(python_module(library))
        for edition in library.editions:
            Path(target, f"{edition.name}.h").write_text(header(library, edition))
            Path(target, f"{edition.name}.c").write_text(source(library, edition))
            Path(target, f"{edition.name}.map").write_text(version_script(edition))
    elif "page" in library.text:
        file, text = MANUAL / library.text["page"]["file"], page(library)
        command.keep_current(file, text, target == "--check")


if __name__ == "__main__":
    command.run_generator(generate, __doc__)

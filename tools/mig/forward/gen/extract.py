# SPDX-License-Identifier: MIT
"""Extracts the facts that a specification rests on from its library's headers.

Facts are names, types and values: signatures, constants and layouts. No comment or other text is
taken. This needs libclang and the headers, which the build does not.

usage: extract.py [--check] INCLUDE-ROOT SPEC...
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from clang.cindex import (  # type: ignore[import-untyped]
    Cursor,
    CursorKind,
    Index,
    TranslationUnit,
    Type,
    TypeKind,
)

import command

TAGS = {
    CursorKind.STRUCT_DECL: "struct",
    CursorKind.UNION_DECL: "union",
    CursorKind.ENUM_DECL: "enum",
}
Facts = dict[str, dict[str, Any]]


def toolkit_of(directory: Path) -> Path:
    """Two libraries' headers include those of CUDA, which lie in another directory."""
    is_apart = directory.parent.name in ("cudnn", "nccl")
    return directory.parents[1] / "cu13/include" if is_apart else directory


def compile_text(text: str, directory: Path, name: str = "main.c") -> TranslationUnit:
    builtin = subprocess.check_output(["gcc", "-print-file-name=include"], text=True).strip()
    toolkit = toolkit_of(directory)
    return Index.create().parse(
        name,
        ["-ferror-limit=0", f"-I{directory}", f"-I{toolkit}", f"-isystem{builtin}"],
        [(name, text)],
        TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )


def parse(text: str, directory: Path) -> Iterator[Cursor]:
    """The declarations and macros in those of @text's headers that are not the system's."""
    roots = str(directory), str(toolkit_of(directory))
    for cursor in compile_text(text, directory).cursor.get_children():
        if cursor.location.file and cursor.location.file.name.startswith(roots):
            yield cursor


class Reader:
    def __init__(self) -> None:
        self.types: dict[str, Any] = {}
        self.functions: dict[str, Any] = {}
        self.tags: dict[str, str] = {}

    def spell(self, ctype: Type, hint: str) -> str:
        """@hint names a struct, union or enum that has no tag."""
        const = "const " * ctype.is_const_qualified()
        if ctype.kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY):
            base, bracket, inner = self.spell(ctype.element_type, hint).partition("[")
            count = ctype.element_count if ctype.kind == TypeKind.CONSTANTARRAY else ""
            return f"{base}[{count}]{bracket}{inner}"
        if ctype.kind == TypeKind.POINTER:
            pointee = self.spell(ctype.get_pointee(), hint)
            return f"{pointee}{'' if pointee.endswith('*') else ' '}*{const}".strip()
        if ctype.get_declaration().kind in TAGS:
            return f"{const}{self.tagged(ctype.get_declaration(), hint)}"
        return str(ctype.spelling)

    def tagged(self, cursor: Cursor, hint: str) -> str:
        place = str(cursor.canonical.location)
        if place not in self.tags:
            tag = cursor.spelling if cursor.spelling.isidentifier() else hint
            name = self.tags[place] = f"{TAGS[cursor.kind]} {tag}"
            if cursor.kind == CursorKind.ENUM_DECL:
                self.types[name] = {"values": {c.spelling: c.enum_value for c in members(cursor)}}
            elif cursor.is_definition():
                self.types[name] = self.record(cursor.type, tag)
        return self.tags[place]

    def record(self, ctype: Type, tag: str) -> dict[str, Any]:
        found = []
        for index, field in enumerate(ctype.get_fields()):
            name = field.spelling if field.spelling.isidentifier() else ""
            spelt = self.spell(field.type, f"{tag}_{name or index}")
            bits = [field.get_bitfield_width()] if field.is_bitfield() else []
            found.append([spelt, name, field.get_field_offsetof() // 8, *bits])
        return {"size": ctype.get_size(), "align": ctype.get_align(), "members": found}

    def typedef(self, cursor: Cursor) -> None:
        name, target = cursor.spelling, cursor.underlying_typedef_type
        function = target.get_canonical()
        if target.kind == TypeKind.POINTER:
            function = function.get_pointee()
        if function.kind != TypeKind.FUNCTIONPROTO:
            spelt = self.spell(target, name)
            self.types[name] = {"is": spelt}
            return
        params = [self.spell(c.type, name) for c in members(cursor, CursorKind.PARM_DECL)]
        self.types[name] = {"returns": function.get_result().spelling, "params": params}

    def take(self, cursor: Cursor) -> None:
        if cursor.kind == CursorKind.TYPEDEF_DECL:
            self.typedef(cursor)
        elif cursor.kind in TAGS and cursor.spelling.isidentifier():
            self.tagged(cursor, "")
        elif cursor.kind == CursorKind.FUNCTION_DECL and not cursor.is_definition():
            params = [[self.spell(c.type, ""), c.spelling] for c in cursor.get_arguments()]
            returns = self.spell(cursor.result_type, "")
            self.functions.setdefault(cursor.spelling, {"returns": returns, "params": params})


def members(cursor: Cursor, kind: CursorKind = CursorKind.ENUM_CONSTANT_DECL) -> list[Cursor]:
    return [child for child in cursor.get_children() if child.kind == kind]


def constants(text: str, directory: Path, names: list[str]) -> dict[str, Any]:
    """The type and value of each macro that is a number. For the others the probe is an error."""
    probe = "\ntypedef __typeof__(({0})) type_{0}; enum {{ value_{0} = (long long)({0}) }};"
    unit = compile_text(text + "".join(map(probe.format, names)), directory)
    failed = {each.location.line for each in unit.diagnostics if each.severity >= each.Error}
    found = {c.spelling: c for top in unit.cursor.get_children() for c in (top, *members(top))}
    return {
        name: [
            found[f"type_{name}"].underlying_typedef_type.get_canonical().spelling,
            found[f"value_{name}"].enum_value,
        ]
        for line, name in enumerate(names, 2)
        if line not in failed
    }


def add_versions(functions: dict[str, Any], text: str) -> None:
    """PFN_name_vN says that CUDA N brought a version of the name. The second is name_v2."""
    found = re.findall(r"\*\s?PFN_(cu\w+)_v(\d{4,5})(?:_(pt..))?\)", text)
    symbols: dict[str, list[str]] = {}
    # A per-thread form is of the version that was then the newest.
    for name, version, suffix in sorted(set(found), key=lambda each: (int(each[1]), each[2])):
        known = symbols.setdefault(name, [])
        if suffix:
            functions[known[-1]]["per_thread"] = suffix
        else:
            known.append(name + f"_v{len(known) + 1}" * bool(known))
            functions.setdefault(known[-1], {})["since"] = int(version)
    for symbol in [symbol for symbol in functions if re.search("_pt(sz|ds)$", symbol)]:
        del functions[symbol]
        functions[symbol[:-5]]["per_thread"] = symbol[-4:]


def take_from_cxx(reader: Reader, text: str, directory: Path) -> None:
    """The functions with C linkage that a header declares only to C++."""
    for block in compile_text(text, directory, "main.cc").cursor.get_children():
        for cursor in members(block, CursorKind.FUNCTION_DECL):
            if block.kind == CursorKind.LINKAGE_SPEC:
                reader.take(cursor)


def narrow(facts: Facts, prefix: str) -> Facts:
    """Keeps the names that start with @prefix, or in capitals, and the types that those need."""
    kept = {}
    for part, items in facts.items():
        start = prefix.upper() if part == "constants" else prefix
        kept[part] = {name: fact for name, fact in items.items() if name.startswith(start)}
    needed, pending = set(kept["types"]), [*kept["functions"].values(), *kept["types"].values()]
    while pending:
        for name in re.findall(r"(?:(?:struct|union|enum) )?\w+", json.dumps(pending.pop())):
            if name in facts["types"] and name not in needed:
                needed.add(name)
                pending.append(facts["types"][name])
    return kept | {"types": {k: v for k, v in facts["types"].items() if k in needed}}


def extract(source: dict[str, Any], root: Path) -> Facts:
    directory, reader, macros = root / source["directory"], Reader(), []
    text = f'#include "{source["header"]}"'
    for cursor in parse(text, directory):
        reader.take(cursor)
        if cursor.kind == CursorKind.MACRO_DEFINITION and cursor.spelling[0] != "_":
            macros += [cursor.spelling] * (len(list(cursor.get_tokens())) > 1)
    # With this macro a header declares older versions too, under their symbols' own names.
    if "all_versions" in source:
        for cursor in parse(f"#define {source['all_versions']}\n{text}", directory):
            if cursor.spelling not in reader.types:
                reader.take(cursor)
    if "versions" in source:
        paths = sorted(directory.glob(source["versions"]))
        add_versions(reader.functions, "".join(path.read_text() for path in paths))
    for unit in source.get("in_cxx", []):
        take_from_cxx(reader, unit, directory)
    facts = {
        "types": reader.types,
        "constants": constants(text, directory, sorted(set(macros))),
        "functions": dict(sorted(reader.functions.items())),
    }
    return narrow(facts, source["prefix"]) if "prefix" in source else facts


def one_fact_a_line(facts: Facts) -> str:
    parts = (
        f'"{part}": {{\n' + ",\n".join(f'"{k}": {json.dumps(v)}' for k, v in items.items()) + "\n}"
        for part, items in facts.items()
    )
    return "{\n" + ",\n".join(parts) + "\n}\n"


def files(spec: Path, root: Path) -> dict[Path, str]:
    source = yaml.safe_load(spec.read_text())["facts"]
    # A header that lies beside its specification is the project's own.
    beside = (spec.parent / source["header"]).exists()
    if not beside and not (root / source["directory"] / source["header"]).exists():
        sys.exit(f"{root / source['directory']} has no {source['header']}")
    facts = extract(source, spec.parent if beside else root)
    return {spec.parent / source["file"]: one_fact_a_line(facts)}


if __name__ == "__main__":
    command.run_extractor(files, __doc__)

# SPDX-License-Identifier: MIT
"""Decides how each argument crosses a channel, and refuses what nothing would check."""

from typing import Any

from ctype import SpecError, Types
from model import Arg, Function, Kind, Reference, names_in, substitute

# As in wire/layout.h and wire/call.h.
MAX_RESULTS, MAX_ARGS = 4, 32
Role = dict[str, Any]


def merge(given: str | Role | list[str | Role] | None) -> Role:
    """A role is written as a word, a mapping, or a list of those."""
    parts = given if isinstance(given, list) else [given or {}]
    return {k: v for p in parts for k, v in ({p: None} if isinstance(p, str) else p).items()}


def allow(role: Role, *keys: str) -> None:
    if extra := set(role) - set(keys):
        raise SpecError(f"{', '.join(sorted(extra))} does not apply here")


class Roles:
    def __init__(self, types: Types, kinds: list[Kind], structs: dict[str, Role]) -> None:
        self.types, self.kinds, self.structs = types, kinds, structs

    def kind_of(self, ctype: str) -> Kind | None:
        return next((kind for kind in self.kinds if kind.type == self.types.resolve(ctype)), None)

    def kind_named(self, name: str) -> Kind:
        for kind in self.kinds:
            if kind.name == name:
                return kind
        raise SpecError(f"no object is called {name}")

    def walk(self, arg: Arg, ctype: str, place: str, offset: int, role: Role) -> None:
        """Finds what must be checked or translated in the part of an element at @place."""
        sort, kind, incoming = self.types.sort(ctype), self.kind_of(ctype), arg.role == "IN"
        address = self.types.is_device_pointer(ctype)
        if incoming and "plain_if" in role:
            arg.conditions.append(role["plain_if"])
        elif incoming and "zero" in role:
            arg.conditions.append(f"bytes_are_zero(&{place}, sizeof({place}))")
        elif kind:
            arg.references.append(Reference(offset, kind, "optional" in role))
        elif "device" in role and (address or sort == "pointer"):
            arg.references += [Reference(offset, None, "optional" in role)] * incoming
        elif sort == "array":
            element, count = self.types.elements(ctype)
            for index in range(count):
                at = offset + index * self.types.size(element)
                self.walk(arg, element, f"{place}[{index}]", at, role)
        elif sort == "struct":
            self.walk_members(arg, ctype, place, offset)
        elif sort == "union" and "plain" in role:
            before = len(arg.references) + len(arg.conditions)
            self.walk_members(arg, ctype, place, offset)
            if len(arg.references) + len(arg.conditions) > before:
                raise SpecError(f"the union {place} is not plain")
        elif sort not in ("scalar", "void") or (address and incoming and "value" not in role):
            what = "device pointer" if address else sort
            raise SpecError(f"the {what} {place.replace('(*element)', arg.element)} has no role")

    def walk_members(self, arg: Arg, ctype: str, place: str, offset: int) -> None:
        given = next((self.structs[n] for n in self.types.names(ctype) if n in self.structs), {})
        members = self.types.members(ctype)
        places = {member.name: f"{place}.{member.name}".rstrip(".") for member in members}
        allow(given, *places)
        for member in members:
            role = merge(given.get(member.name))
            allow(role, "plain_if", "zero", "plain", "device", "value", "optional")
            if "plain_if" in role:
                role["plain_if"] = substitute(role["plain_if"], places)
            self.walk(arg, member.ctype, places[member.name], offset + member.offset, role)

    def handle(self, arg: Arg, role: Role) -> None:
        allow(role, "destroy", "changes", "or", "optional")
        arg.role = "DESTROY" if "destroy" in role else "USE"
        arg.or_kind = self.kind_named(role["or"]) if "or" in role else None
        if "changes" in role and not (arg.kind and arg.kind.ordered):
            raise SpecError("changes is only for an object that is ordered")

    def block(self, arg: Arg, role: Role, direction: str) -> None:
        """An array or a struct, which travels in the payload or in the reply's data."""
        others = ["where"] if "where" in role else ["new", "of", "optional", "device", "value"]
        allow(role, direction, "max", "realigned", *others)
        arg.role, arg.amount = "IN" if direction == "in" else "OUT", str(role.get(direction) or 1)
        arg.size, arg.max = self.types.size(arg.element), role.get("max", 0)
        arg.where = role.get("where", "")
        arg.flags |= {"UPDATED"} if direction == "updated" else set()
        arg.realigned = "realigned" in role
        if arg.realigned and (arg.role, arg.amount) != ("OUT", "1"):
            raise SpecError("realigned is only for one element that the library writes")
        # The worker's hook moves a scalar that has a `where` to a place that is aligned.
        if self.types.align(arg.element) > 8 and not (arg.where or arg.realigned):
            raise SpecError(f"{arg.element} needs more alignment than a payload has")
        arg.related = role.get("of") or role.get("new") or ""
        arg.flags |= {"CREATES"} if "new" in role else set()
        self.walk(arg, arg.element, "(*element)", 0, role)
        if (arg.where or "UPDATED" in arg.flags) and (arg.references or arg.conditions):
            raise SpecError(f"{arg.element} is not plain")

    def result(self, arg: Arg, role: Role) -> None:
        arg.kind = self.kind_of(arg.element)
        arg.size, arg.format = self.types.size(arg.element), self.types.format(arg.element)
        if "new" in role and arg.kind:
            allow(role, "new", "chosen", "keeps")
            arg.role, arg.related, arg.amount = "NEW", role["new"] or "", role.get("keeps", "")
        else:
            allow(role, "out", "optional", *["inout"] * (not arg.kind))
            arg.role = "RESULT"

    def pointer(self, arg: Arg, role: Role, crosses: bool) -> None:
        pointee = self.types.pointee(arg.ctype)
        arg.element, sort = pointee.removeprefix("const "), self.types.sort(pointee)
        fits = sort == "scalar" or self.kind_of(pointee) or (sort == "pointer" and not crosses)
        plain = not role.get("out") and "where" not in role
        if {"out", "inout", "new", "updated"} & set(role) and pointee.startswith("const "):
            raise SpecError("a result cannot be const")
        if "text" in role and pointee == "const char":
            allow(role, "text")
            arg.role = "TEXT"
        elif "rest" in role and sort == "void":
            allow(role, "rest")
            arg.role, arg.related = "REST", role["rest"]
        elif "span" in role:
            allow(role, "span")
            arg.role, arg.amount, arg.flags = "DEVICE", str(role["span"]), {"SPAN", "OPTIONAL"}
            arg.size = self.types.size(pointee)
        elif "in" in role or "updated" in role:
            self.block(arg, role, "in" if "in" in role else "updated")
        elif fits and plain and {"out", "inout", "new"} & set(role):
            self.result(arg, role)
        elif "out" in role:
            self.block(arg, role, "out")
        else:
            raise SpecError(f"a pointer to {pointee} cannot be {', '.join(role)}")

    def classify(self, arg: Arg, role: Role, crosses: bool) -> None:
        sort, address = self.types.sort(arg.ctype), self.types.is_device_pointer(arg.ctype)
        arg.kind, arg.format = self.kind_of(arg.ctype), self.types.format(arg.ctype)
        arg.flags = {key.upper() for key in {"optional", "changes", "chosen", "inout"} & set(role)}
        if arg.kind:
            self.handle(arg, role)
        elif "device" in role and (address or sort == "pointer") and not {"in", "out"} & set(role):
            allow(role, "device", "optional")
            arg.role, arg.amount, arg.size = "DEVICE", str(role["device"] or 1), 1
        elif sort == "scalar" and (not address or "value" in role or not crosses):
            allow(role, *["value"] * address)
            arg.role, arg.size = "SCALAR", self.types.size(arg.ctype)
        elif arg.ctype == "void *" and "value" in role:
            allow(role, "value")
            arg.role = "SCALAR"
        elif sort == "struct":
            allow(role)
            arg.element, arg.flags = arg.ctype.removeprefix("const "), {"BY_VALUE"}
            self.block(arg, {}, "in")
        elif sort == "pointer" and role:
            self.pointer(arg, role, crosses)
        elif role:
            raise SpecError(f"a {sort} cannot be {', '.join(role)}")
        elif crosses:
            raise SpecError(f"the {'device pointer' if address else sort} has no role")

    def assign(self, function: Function, given: Role, first_result: int) -> None:
        allow(given, *(arg.name for arg in function.args))
        for arg in function.args:
            try:
                self.classify(arg, merge(given.get(arg.name)), bool(function.number))
            except SpecError as error:
                raise SpecError(f"{arg.name}: {error}") from None
        check_relations(function)
        if function.number:
            place(function, first_result)
            check_call(function)


def check_relations(function: Function) -> None:
    by_name = {arg.name: arg for arg in function.args}
    for arg in function.args:
        other = by_name.get(arg.related)
        if arg.role == "REST" and other and other.ctype == "size_t":
            other.role = "LENGTH"
        elif arg.related and (arg.role == "REST" or not other or other.role != "USE"):
            wanted = "size_t" if arg.role == "REST" else "handle"
            raise SpecError(f"{arg.name}: there is no {wanted} {arg.related}")
    # The worker evaluates an amount when it has checked the words and the earlier arrays.
    known = {a.name for a in function.args if a.role == "SCALAR" or "INOUT" in a.flags}
    for arg in function.args:
        if unknown := names_in(f"{arg.amount} {arg.where}") & set(by_name) - known:
            raise SpecError(f"{arg.name}: its amount cannot depend on {min(unknown)}")
        is_whole = arg.amount == "1" and "OPTIONAL" not in arg.flags
        # The functions that a routine's amounts call expect NULL, and know an array's length.
        if arg.role == "IN" and not arg.where and (is_whole or function.is_routine):
            known.add(arg.name)


def place(function: Function, results: int) -> None:
    """Numbers the words and the results. A scalar result that finds no room goes in the data."""
    words = 0
    for arg in function.args:
        if arg.role in ("RESULT", "NEW") and results < MAX_RESULTS:
            arg.result, results = results, results + 1
        elif arg.role == "RESULT" and not arg.kind and "INOUT" not in arg.flags:
            arg.role, arg.amount = "OUT", "1"
        elif arg.role in ("RESULT", "NEW"):
            raise SpecError(f"{arg.name}: the reply has no room for it")
        if arg.role not in ("IN", "OUT", "REST", "LENGTH") or "OPTIONAL" in arg.flags or arg.where:
            arg.word, words = words, words + 1


def check_call(function: Function) -> None:
    made = function.with_role("NEW")
    chosen = [arg.kind for arg in made if arg.kind and "CHOSEN" in arg.flags]
    kinds = [arg.kind for arg in function.with_role("USE") if arg.kind]
    streams = sum(kind.is_stream for kind in kinds)
    for broken, rule in (
        (len(function.args) > MAX_ARGS, f"a call has at most {MAX_ARGS} arguments"),
        (len(function.with_role("TEXT", "REST")) > 1, "only one argument can end the payload"),
        (
            function.is_routine and function.with_role("RESULT", "NEW"),
            "a routine's result needs a where, or to be updated",
        ),
        (len(made) > 1, "a call has at most one new handle outside an array"),
        (streams > 1, "a call has at most one stream"),
        (
            "async" in function.mode
            and not function.is_routine
            and len(function.with_role("RESULT", "OUT", "NEW")) > len(chosen),
            "an async call has no results, but for an id that the guest chooses",
        ),
        (
            chosen and (streams or chosen[0].contextless or "contextless" in function.mode),
            "an object whose id is chosen is made in the current context, and in no stream",
        ),
        (
            function.with_role("DESTROY") and (len(function.args) > 1 or function.worker),
            "a call that destroys has one argument, and its object's ops do the work",
        ),
        (
            "async" in function.mode and streams and sum(kind.ordered for kind in kinds) > 1,
            "an async call names at most one object that is ordered",
        ),
        (not (function.public or function.worker or function.host), "it needs a worker or a host"),
    ):
        if broken:
            raise SpecError(rule)

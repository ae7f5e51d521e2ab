# SPDX-License-Identifier: MIT
"""A guest library: its exported functions, their other names, and its version script."""

from collections.abc import Iterator

import ctext
import routes
import write_info
from model import Function, Library


def header(library: Library) -> str:
    lines = []
    for function in library.functions:
        lines.append(write_info.args_struct(function, ctext.as_stored))
        lines.append(f"extern const struct call_info {function.name}_call;")
        if function.guest.isidentifier():
            lines.append(f"{function.returns} {function.guest}({ctext.params(function)});")
    if routine := library.routine:
        lines.append(write_info.args_struct(routine, ctext.as_stored))
        lines.append(f"{routine.returns} {routine.guest}(const struct call_info *, void *);")
    return ctext.header(["forward/wire/call.h", f"{library.name}_calls.h"], lines)


def infos(library: Library) -> str:
    includes = [f"{library.name}_guest.h", *library.includes.get("wire", [])]
    lines = list(write_info.infos(library, library.functions))
    if not library.is_driver:
        includes.append("forward/guest/channel/entry.h")
        lines += way_to_the_channel(library)
    return ctext.source(includes, lines)


def stub(library: Library, function: Function) -> str:
    info = f"&{function.name}_call, &args"
    values = ", ".join(
        f".{arg.name} = {'&' * ('BY_VALUE' in arg.flags)}{arg.source or arg.name}"
        for arg in function.args
        if arg.source or "CARRIED" not in arg.flags
    )
    if library.routine and function.is_routine:
        action = f"{library.routine.guest}({info})"
    elif function.guest:
        action = ctext.call(function.guest, function)
    elif library.is_driver:
        run = "request_remembered" if function.remembered else "request_run"
        action = f"{run}(&(struct request){{ {info} }})"
    else:
        action = f"library_run(&(struct request){{ .call = {info} }})"
    if function.alters:
        action = f"answers_forget({action})"
    if function.unsafe:
        action = f"capture_refuse_unsafe() ?: ({action})"
    routing = []
    if library.is_driver and not function.any_time:
        action = " ?: ".join([f"({action})", *routes.renamed_results(function)])
        route = f"device_choose(&visit) ?: ({routes.route(function, library.routes)})"
        routing = ["guard_choice();", f"CUresult routed = several_slices ? {route} : 0;"]
        action = f"routed == ROUTE_ANSWERED ? 0 : routed ?: api_enter() ?: ({action})"
    if function.untraced:
        return ctext.define(ctext.signature(function), *routing, f"return {action};")
    return ctext.define(
        ctext.signature(function),
        *routing,
        f"struct {function.name}_args args = {{ {values} }};",
        f"return {'api_leave' if library.is_driver else 'library_leave'}({info}, {action});",
    )


def aliases(library: Library) -> dict[str, str]:
    found = {function.also: function.name for function in library.public if function.also}
    for name, fact in library.facts["functions"].items():
        if "per_thread" in fact and name not in {function.name for function in library.public}:
            found[library.per_thread(name)] = found.get(name, name)
    return found


def way_to_the_channel(library: Library) -> Iterator[str]:
    """What entry.h declares for a library other than the driver."""
    entry = "const struct mig_entry *entry = mig_private_entry(MIG_ENTRY_VERSION);"
    name = library.soname.partition(".")[0]
    yield ctext.define(
        "uint32_t library_status_of(CUresult result)",
        "if (!result) return 0;",
        *(f"if (result == {k}) return {v};" for k, v in library.statuses.items() if k != "other"),
        f"return {library.statuses['other']};",
    )
    yield ctext.define(
        "uint32_t library_run(struct request *request)",
        entry,
        "CUresult result = entry ? entry->run(request) : CUDA_ERROR_NOT_SUPPORTED;",
        "return result ? library_status_of(result) : request->reply.out[0];",
    )
    yield "#define NAME_OF(name) status == name ? #name :"
    yield ctext.define(
        "const char *library_status_name(uint32_t status)",
        f"return {library.name.upper()}_STATUSES(NAME_OF) NULL;",
    )
    yield ctext.define(
        "uint32_t library_leave(const struct call_info *call, void *args, uint32_t status)",
        entry,
        'if (entry) entry->trace(call, args, library_status_name(status) ?: "?", !status);',
        "return status;",
    )
    yield ctext.define(
        "uint32_t library_unsupported(const char *what, const char *why)",
        entry,
        f'if (entry) entry->absent("{name}", what, why);',
        "return library_status_of(CUDA_ERROR_NOT_SUPPORTED);",
    )
    yield ctext.define(
        "uint32_t library_absent(const char *name, const char *why)",
        f'struct call_info call = {{ .name = name, .library = "{name}" }};',
        "return library_leave(&call, NULL, library_unsupported(name, why));",
    )


def stubs(library: Library) -> str:
    other_names = aliases(library)
    lines = ["#pragma GCC visibility push(default)"]
    lines += [f"{library.public[0].returns} {name}(void);" for name in library.absent]
    lines += [
        f'__typeof__({name}) {alias} __attribute__((__alias__("{name}")));'
        for alias, name in other_names.items()
    ]
    lines.append("#pragma GCC visibility pop")
    if library.is_driver:
        lines.append("CUDA_PER_THREAD(DEFINE_PER_THREAD)")
        lines.append("static const struct symbol symbols[] = {")
        lines += [
            f'\t{{ "{name}", {library.since(name)}, {name}, {library.per_thread(name) or name} }},'
            for name in library.facts["functions"]
        ]
        lines.append("\t{},\n};")
        registered = (
            f"mirror_register({k.constant}, &{k.guest});" for k in library.kinds if k.guest
        )
        lines += [f"extern const struct mirror_ops {k.guest};" for k in library.kinds if k.guest]
        lines.append(
            ctext.define("__attribute__((__constructor__)) static void start(void)", *registered)
        )
    lines += [stub(library, function) for function in library.public]
    absent = "api_absent" if library.is_driver else "library_absent"
    lines += [
        ctext.define(
            f"{library.public[0].returns} {name}(void)", f'return {absent}(__func__, "{why}");'
        )
        for name, why in library.absent.items()
    ]
    includes = ["forward/guest/channel/entry.h", *library.includes.get("guest", [])]
    return ctext.source([f"{library.name}_guest.h", *includes], lines)


def version_script(library: Library) -> str:
    names = [function.name for function in library.public] + [*library.absent, *aliases(library)]
    names += filter(None, (library.per_thread(function.name) for function in library.public))
    names += ["mig_guest_library", "mig_private_entry"] * library.is_driver
    return "{\nglobal:\n" + "".join(f"\t{name};\n" for name in sorted(names)) + "local: *;\n};\n"

# SPDX-License-Identifier: MIT
"""The worker's side of a library: a thunk for each call, and the tables that lead to them."""

from collections.abc import Iterator

import ctext
import write_info
from model import (
    CALLS_PER_LIBRARY,
    KINDS_PER_LIBRARY,
    WAYS_TO_SAVE,
    Arg,
    Function,
    Kind,
    Library,
    substitute,
)

COMMAND = "struct command *command"


def as_checked(arg: Arg) -> str:
    return "struct handle *" if arg.role in ("USE", "DESTROY") else ctext.as_stored(arg)


def stored(arg: Arg) -> str:
    return f"args->{arg.name}"


def for_the_library(arg: Arg) -> str:
    if arg.realigned:
        return f"&aligned_{arg.name}"
    if arg.role == "USE":
        return f"({arg.ctype})real_of({stored(arg)})"
    return "*" * ("BY_VALUE" in arg.flags) + stored(arg)


def header(library: Library) -> str:
    lines = []
    for function in library.calls:
        lines.append(write_info.args_struct(function, as_checked))
        lines += [
            f"CUresult {hook}({ctext.params(function, as_checked, COMMAND)});"
            for hook in (function.before, function.worker, function.after)
            if hook.isidentifier()
        ]
    lines += [f"extern const struct handle_ops {k.worker};" for k in library.kinds if k.worker]
    lines += [
        f"void {name}(struct transfer *transfer, struct handle *handle);"
        for name in sorted({k.saved for k in library.kinds} - set(WAYS_TO_SAVE))
    ]
    if routine := library.routine:
        lines.append(write_info.args_struct(routine, as_checked))
        # All tasks have one first hook, which their header declares.
        hooks = [routine.before] * (not library.has_tasks) + [routine.worker]
        lines += [f"CUresult {hook}({COMMAND});" for hook in hooks]
    if not library.is_driver:
        lines += [
            "/* The host's functions, once it is loaded. One that it lacks is not supported. */",
            "#define HOST_FUNCTION(symbol, since) __typeof__(symbol) *symbol;",
            f"struct {library.name} {{ {library.name.upper()}_FUNCTIONS(HOST_FUNCTION) }};",
            f"extern struct {library.name} {library.name};",
        ]
    lines += [f"void *{library.opener}(void);"] * bool(library.opener)
    lines = ["struct command;", "struct handle;", "struct transfer;", *lines]
    return ctext.header([f"{library.name}_calls.h"], lines)


def giving_way(function: Function, expression: str) -> str:
    """Only a stream's order keeps a later command behind one that gives way and has no reply."""
    if "blocks" in function.mode:
        return f"BLOCKING({expression})"
    in_stream = any(arg.kind and arg.kind.is_stream for arg in function.args)
    keeps_order = "async" in function.mode and not in_stream and not function.with_role("DESTROY")
    return expression if keeps_order else f"SELDOM_BLOCKING({expression})"


def on_aligned_copy(arg: Arg, expression: str) -> str:
    copy, place = f"aligned_{arg.name}", f"(void *){stored(arg)}"
    return (
        f"({{ {arg.element} {copy}; memcpy(&{copy}, {place}, sizeof({copy}));"
        f" __auto_type status = {expression};"
        f" memcpy({place}, &{copy}, sizeof({copy})); status; }})"
    )


def table(library: Library) -> str:
    return "driver" if library.is_driver else library.name


def thunks(library: Library, function: Function) -> Iterator[str]:
    def hook(text: str) -> str:
        return function.substitute(ctext.call(text, function, "command"), stored)

    def thunk(step: str, expression: str) -> str:
        return ctext.define(
            f"static CUresult {step}_{function.name}({COMMAND})",
            f"struct {function.name}_args *args __attribute__((__unused__)) = command->args;",
            f"return {expression};",
        )

    if function.worker:
        action = hook(function.worker)
    else:
        action = function.substitute(
            ctext.call(function.host or function.name, function), for_the_library
        )
        action = substitute(action, {f.name: f"{table(library)}.{f.name}" for f in library.hosted})
        action = giving_way(function, action)
        for arg in function.args:
            action = on_aligned_copy(arg, action) if arg.realigned else action
        action = action if library.is_driver else f"library_status(command, {action})"
    if function.before:
        yield thunk("prepare", hook(function.before))
    if not function.with_role("DESTROY"):
        after = f" ?: (command->refused ? CUDA_SUCCESS : {hook(function.after)})"
        yield thunk("thunk", action + after * bool(function.after))


def invoker(library: Library, function: Function) -> str:
    """A routine's hook calls this, when it has made a handle of the library's ready."""
    others = ", ".join(map(for_the_library, function.declared[1:]))
    return ctext.define(
        f"static uint32_t invoke_{function.name}(const void *untyped, void *handle)",
        f"const struct {function.name}_args *args = untyped;",
        f"return {library.name}.{function.name}(handle, {others});",
    )


def task_invoker(library: Library, function: Function) -> str:
    """The same for a library with tasks, which make some of the arguments first."""

    def passed(arg: Arg) -> str:
        if arg is function.args[0]:
            return "task->real"
        return f"passed_{arg.name}" if arg.passed else for_the_library(arg)

    query = function.substitute(function.query, passed)
    return ctext.define(
        f"static uint32_t invoke_{function.name}(const void *untyped, void *untyped_task)",
        f"const struct {function.name}_args *args __attribute__((__unused__)) = untyped;",
        "struct task *task = untyped_task;",
        f"TASK_CALL(task, {library.name}.{query});" * bool(query),
        *(
            f"__auto_type {passed(arg)} = {function.substitute(arg.passed, stored)};"
            for arg in function.declared
            if arg.passed
        ),
        f"return TASK_CALL(task, {library.name}.{function.name}"
        f"({', '.join(map(passed, function.declared))}));",
    )


def subject_finder(function: Function) -> str:
    return ctext.define(
        f"static struct handle *subject_{function.name}({COMMAND}, uint64_t *key)",
        f"struct {function.name}_args *args __attribute__((__unused__)) = command->args;",
        *(
            f"*key = *key * 0x9e3779b97f4a7c15 + (uint64_t)({function.substitute(part, stored)});"
            for part in function.key
        ),
        f"return (struct handle *)({function.substitute(function.subject, stored)});",
    )


def handler(library: Library, function: Function) -> str:
    name = function.name
    if library.routine and function.is_routine:
        steps = f"{library.routine.before}, {library.routine.worker}, invoke_{name}"
    else:
        steps = f"prepare_{name}, " if function.before else "NULL, "
        steps += "NULL, NULL" if function.with_role("DESTROY") else f"thunk_{name}, NULL"
    steps += f", LEAVES_{function.leaves}, " + (f"subject_{name}" if function.subject else "NULL")
    return f"\t[{function.number % CALLS_PER_LIBRARY}] = {{ &{name}_call, {steps} }},"


def destroyer(library: Library, kind: Kind) -> Iterator[str]:
    """Has the library destroy an object, with the call whose argument has the role for that."""
    action = "CUDA_SUCCESS"
    for function in library.calls:
        if function.public and [arg.kind for arg in function.with_role("DESTROY")] == [kind]:
            action = giving_way(function, f"{table(library)}.{function.name}(handle->real)")
            action += " ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS" * (not library.is_driver)
    yield ctext.define(
        f"static CUresult destroy_{kind.name}(struct handle *handle)", f"return {action};"
    )


def loader(library: Library) -> Iterator[str]:
    functions, status = f"{library.name.upper()}_FUNCTIONS", library.public[0].returns
    # An opener's file has the table, so that hooks can use it without calling back into this one.
    if not library.opener:
        yield f"struct {library.name} {library.name};"
    yield ctext.define(
        f"static {status} missing(void)", f"return {library.statuses['CUDA_ERROR_NOT_SUPPORTED']};"
    )
    yield "#define NAME(symbol, since) #symbol,"
    yield ctext.define(
        "static void look_up(void *opened)",
        f"static const char *const names[] = {{ {functions}(NAME) }};",
        "for (size_t i = 0; i < ARRAY_SIZE(names); i++)",
        f"\t((void **)&{library.name})[i] = dlsym(opened, names[i]) ?: (void *)missing;",
    )


def source(library: Library) -> str:
    lines = [] if library.is_driver else list(loader(library))
    lines += write_info.infos(library, library.calls)
    invoke = task_invoker if library.has_tasks else invoker
    for function in library.calls:
        lines += [invoke(library, function)] if function.is_routine else thunks(library, function)
    lines += [subject_finder(function) for function in library.calls if function.subject]
    lines += [line for kind in library.kinds for line in destroyer(library, kind)]
    if not all(kind.worker for kind in library.kinds):
        lines.append("static const struct handle_ops plain = { .size = sizeof(struct handle) };")

    lines.append("static const struct handler handlers[] = {")
    lines += [handler(library, function) for function in library.calls]
    lines.append("};\n\nstatic const struct kind kinds[] = {\n\t{},")
    lines += [
        f"\t[{k.number % KINDS_PER_LIBRARY}] = {{ &{k.worker or 'plain'}, destroy_{k.name},"
        f" {k.invalid}, {k.contextless:d}, {k.ordered:d}, {k.ends_with_owner:d},"
        f" {k.saved == 'transient':d}, {'NULL' if k.saved in WAYS_TO_SAVE else k.saved} }},"
        for k in library.kinds
    ]
    lines.append("};\n\nstatic struct library library = {")
    lines.append(f'\t"{library.soname}", handlers, ARRAY_SIZE(handlers), kinds,')
    lines.append(
        f"\t{'NULL' if library.is_driver else 'look_up'}, {library.opener or 'NULL'},\n}};\n"
    )
    lines.append(
        ctext.define(
            "__attribute__((__constructor__)) static void start(void)",
            f"library_register({library.number}, &library);",
        )
    )
    core = (f"forward/worker/core/{name}.h" for name in ("command", "driver", "library", "role"))
    own = [*library.includes.get("wire", []), *library.includes.get("worker", [])]
    return ctext.source(["<dlfcn.h>", "<string.h>", f"{library.name}_worker.h", *core, *own], lines)

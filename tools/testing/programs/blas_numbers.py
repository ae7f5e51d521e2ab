# SPDX-License-Identifier: GPL-2.0
"""Checks the numbers of every cuBLAS routine, and that it writes nothing else.

usage: blas_numbers.py [host|device|graph|threads]...

Those say where the scalars are, or that each call is captured and replayed, or that threads share
the work. Shapes and modes are drawn by MIG_TEST_SEED. It prints how many calls it checked.
"""

import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import create_string_buffer

from blas import COMPUTE, REAL, TYPES, blas, pack, routines, size_of, unpack
from blas_reference import compute
from driver import WORD, cu, start, words

SEED = os.environ.get("MIG_TEST_SEED", "0")
# The elements of each of a batch, and the bytes for each operand.
STRIDE, BATCH, ROOM = 64, 2, 4096
ARRAYS = ("A", "AP", "B", "C", "x", "y", "pivots", "infos")
TOLERANCE = {"H": 2e-3, "T": 2e-2, "S": 2e-4, "C": 2e-4, "D": 1e-11, "Z": 1e-11, "B": 0, "I": 0}
NON_BLOCKING, GLOBAL_CAPTURE = 1, 0


def numbers(rng, letter, count):
    """Every type holds these exactly, and none is so small as to make a division unstable."""
    pool = (
        [-3, -2, 1, 2, 3]
        if letter in "BI"
        else [s * n / 32 for s in (1, -1) for n in range(32, 64)]
    )
    parts = rng.choices(pool, k=count), rng.choices(pool, k=count)
    return list(map(complex, *parts)) if letter in REAL else parts[0]


def differences(letter, got, expected):
    limit = TOLERANCE[letter] * max(map(abs, expected))
    pairs = enumerate(zip(got, expected, strict=True))
    return [(i, have, want) for i, (have, want) in pairs if not abs(have - want) <= limit]


def shape(rng, routine):
    m, n, k = rng.sample(range(2, 7), 3)
    v = {name: rng.randrange(2) for name in ("uplo", "diag", "side")}
    v |= {name: rng.randrange(3) for name in ("trans", "transa", "transb")}
    v |= {name: rng.choice((7, 8, 9)) for name in ("lda", "ldb", "ldc")}
    v |= {name: rng.choice((1, 2, 3, -1, -2)) for name in ("incx", "incy")}
    v |= {"m": m, "n": n, "k": k, "kl": rng.randrange(3), "ku": rng.randrange(3), "algo": -1}
    if routine.family[:3] in ("syr", "her"):
        v["trans"] = rng.choice((0, 1 if routine.family[0] == "s" else 2))
    if routine.family == "gels":
        v |= {"trans": 0, "m": max(m, n), "n": min(m, n)}
    if routine.types[0] == "B":
        # For most sizes, cuBLAS 13 has no integer kernel that transposes B.
        v |= {"lda": 8, "ldb": 8} | ({"transb": 0} if routine.types[1] == "I" else {})
    return v | {"batch": BATCH if "batch" in routine.params else 1}


def operand(rng, routine, param, v):
    name, letter = param.strip(".[]"), routine.type_of(param)
    if name == "pivots":
        return [rng.randint(i + 1, v["n"]) for _ in range(BATCH) for i in range(v["n"])]
    if name == "A" and routine.family == "getrf":
        # Of two that are close, NVIDIA's library may not take LAPACK's pivot. So one stands out.
        values = numbers(rng, letter, STRIDE * v["batch"])
        for first in range(0, len(values), STRIDE):
            for column, row in enumerate(rng.sample(range(v["n"]), v["n"])):
                values[first + column * v["lda"] + row] *= 16
        return values
    if name in ARRAYS:
        return numbers(rng, letter, BATCH if name == "infos" else STRIDE * v["batch"])
    if name == "param":
        return [rng.choice((-2, -1, 0, 1)), *numbers(rng, letter, 4)]
    value = numbers(rng, letter, 1)[0]
    if name in ("d1", "d2") or (name, routine.family) == ("c", "rot"):
        return [abs(value.real)]
    return [0 if name == "beta" and rng.random() < 0.2 else value]


def expect(routine, v, data):
    params = [p.strip(".[]") for p in routine.params if p[-1] not in ":+"]
    params = [p for p in params if p not in ("batch", "compute", "algo")]
    expected = {name: [] for name in data}
    for index in range(v["batch"]):
        part = {name: values[:] for name, values in data.items()}
        for name in set(ARRAYS) & set(data):
            count = len(data[name]) // v["batch"]
            part[name] = data[name][index * count :][:count]
        compute(routine.family, params, v | part)
        for name, values in part.items():
            expected[name] = expected[name] * (name in ARRAYS) + values
    return expected | ({"info": [0]} if "info" in data else {})


class Checker:
    def __init__(self, on_device, captured=False):
        self.on_device, self.captured = on_device, captured
        self.handle, self.stream = blas.Create(WORD), cu.StreamCreate(WORD, NON_BLOCKING)
        self.memory = cu.MemAlloc(WORD, 8 * ROOM)
        blas.SetStream(self.handle, self.stream)
        blas.SetPointerMode(self.handle, int(on_device))

    def place(self, routine, param, values, at):
        """Returns the argument, and a function that reads its values back."""
        letter = routine.type_of(param)
        data = pack(letter, values)
        buffer = create_string_buffer(data, len(data))
        if param == "info" or not (self.on_device or param.strip("[]") in ARRAYS):
            return buffer, lambda: unpack(letter, buffer.raw)

        def read():
            cu.MemcpyDtoHAsync(buffer, at, len(data), self.stream)
            cu.StreamSynchronize(self.stream)
            return unpack(letter, buffer.raw)

        cu.MemcpyHtoDAsync(at, data, len(data), self.stream)
        if not param.endswith("[]"):
            return at, read
        pointers = words(*(at + i * STRIDE * size_of(letter) for i in range(BATCH)))
        cu.MemcpyHtoDAsync(at + ROOM // 2, pointers, 8 * BATCH, self.stream)
        return at + ROOM // 2, read

    def call(self, name, args):
        if self.captured:
            cu.StreamBeginCapture(self.stream, GLOBAL_CAPTURE)
        getattr(blas, name)(self.handle, *args)
        if self.captured:
            graph = cu.StreamEndCapture(self.stream, WORD)
            replay = cu.GraphInstantiateWithFlags(WORD, graph, 0)
            cu.GraphLaunch(replay, self.stream)
            cu.GraphExecDestroy(replay)
            cu.GraphDestroy(graph)

    def check(self, routine):
        rng = random.Random(f"{SEED} {routine} {self.on_device} {self.captured}")
        v, data, readers, args = shape(rng, routine), {}, {}, []
        for param in routine.params:
            name = param.strip(".[]")
            if param.endswith(":"):
                args.append(TYPES[routine.type_of(param)][0])
            elif param == "compute":
                args.append(COMPUTE[routine.type_of("alpha")])
            elif param in v or param.endswith("+"):
                args.append(v.get(param, STRIDE))
            else:
                data[name] = operand(rng, routine, param, v)
                # The upper half of a 64-bit index is a second element.
                data[name] += [0] * (name == "index" and routine.name.endswith("_64"))
                at = self.memory + len(readers) * ROOM
                argument, read = self.place(routine, param, data[name], at)
                readers[name] = routine.type_of(param), read
                args.append(argument)
        self.call(routine.name, args)
        for name, expected in expect(routine, v, data).items():
            letter, read = readers[name]
            wrong = differences(letter, read(), expected)
            assert not wrong, f"{routine} with {v}: {name} has (index, got, expected) {wrong[:3]}"


def check_all(some, context, *how):
    cu.CtxSetCurrent(context)
    checker = Checker(*how)
    for routine in some:
        try:
            checker.check(routine)
        except Exception as error:
            error.add_note(f"in {routine}")
            raise
    blas.Destroy(checker.handle)
    return len(some)


def main(*ways):
    context, every = start(), list(routines())
    for way in ways or ("host", "device", "graph", "threads"):
        if way == "threads":
            with ThreadPoolExecutor(4) as pool:
                jobs = [pool.submit(check_all, every[i::11], context, i % 2) for i in range(4)]
                print(way, sum(job.result() for job in jobs))
        else:
            how = {"host": (False,), "device": (True,), "graph": (True, True)}[way]
            print(way, check_all(every, context, *how))


if __name__ == "__main__":
    main(*sys.argv[1:])

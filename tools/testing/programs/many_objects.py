# SPDX-License-Identifier: GPL-2.0
"""Makes, uses and frees many objects of one kind, under mig-local, and prints what that cost.

usage: many_objects.py JOB COUNT
"""

import json
import os
import random
import sys
import time
from pathlib import Path

from arguments import GRAIN, NON_BLOCKING, PTX, access, kernel_node, physical
from driver import WORD, cu, download, kernel, launch, params, start, upload


def shuffled(items):
    return random.Random(1).sample(items, len(items))


def modules(count, add, data, stream):
    loaded = [cu.ModuleLoadData(WORD, PTX + b"// %d" % number) for number in range(count)]
    for module in loaded:
        launch(cu.ModuleGetFunction(WORD, module, b"add"), data, 1, stream=stream)
    cu.StreamSynchronize(stream)
    for module in shuffled(loaded):
        cu.ModuleUnload(module)


def used_and_freed(pointers, free, add, data, stream):
    for pointer in pointers:
        cu.MemsetD8Async(pointer, 1, 4, stream)
        launch(add, data, 1, stream=stream)
    cu.StreamSynchronize(stream)
    for pointer in shuffled(pointers):
        free(pointer)


def allocations(count, *tools):
    pointers = [cu.MemAlloc(WORD, 512 + number % 7 * 256) for number in range(count)]
    used_and_freed(pointers, cu.MemFree, *tools)


def pooled_allocations(count, add, data, stream):
    pointers = [cu.MemAllocAsync(WORD, 512 + number % 7 * 256, stream) for number in range(count)]
    used_and_freed(pointers, lambda pointer: cu.MemFreeAsync(pointer, stream), add, data, stream)


def mappings(count, *tools):
    def mapped():
        base = cu.MemAddressReserve(WORD, GRAIN, 0, 0, 0)
        cu.MemMap(base, GRAIN, 0, memory := cu.MemCreate(WORD, GRAIN, physical(), 0), 0)
        cu.MemRelease(memory)
        cu.MemSetAccess(base, GRAIN, access(), 1)
        return base

    def free(base):
        cu.MemUnmap(base, GRAIN)
        cu.MemAddressFree(base, GRAIN)

    used_and_freed([mapped() for _ in range(count)], free, *tools)


def replayed(graph, stream):
    runnable = cu.GraphInstantiateWithFlags(WORD, graph, 0)
    cu.GraphLaunch(runnable, stream)
    cu.StreamSynchronize(stream)
    cu.GraphExecDestroy(runnable)
    cu.GraphDestroy(graph)


def captured_nodes(count, add, data, stream):
    cu.StreamBeginCapture(stream, 0)
    for _ in range(count):
        launch(add, data, 1, stream=stream)
    replayed(cu.StreamEndCapture(stream, WORD), stream)


def added_nodes(count, add, data, stream):
    graph, values, last = cu.GraphCreate(WORD, 0), params(data, 1), []
    for _ in range(count):
        after = (WORD * len(last))(*last)
        last = [cu.GraphAddKernelNode(WORD, graph, after, len(last), kernel_node(add, values, 1))]
    replayed(graph, stream)


def kib(field):
    """Of this process and its worker, which are all of mig-local's children."""
    family = Path(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read_text().split()
    texts = (Path(f"/proc/{pid}/status").read_text() for pid in family)
    return sum(int(text.split(f"{field}:")[1].split()[0]) for text in texts)


def main(job, count):
    start()
    tools = kernel(PTX, b"add"), upload(bytes(4)), cu.StreamCreate(WORD, NON_BLOCKING)
    job(1, *tools)
    before, began = kib("VmRSS"), time.monotonic()
    job(count, *tools)
    cu.CtxSynchronize()
    cost = {"seconds": time.monotonic() - began, "kib": kib("VmHWM") - before}
    assert int.from_bytes(download(tools[1], 4), "little") == 1 + count
    print(json.dumps(cost))


if __name__ == "__main__":
    main(globals()[sys.argv[1]], int(sys.argv[2]))

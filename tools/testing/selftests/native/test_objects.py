# SPDX-License-Identifier: GPL-2.0
"""An object is freed when its last user goes, in the guest and in the worker."""

import textwrap

import simgpu
import specs
from common import BUILD, run
from forwarded import Case

# counts() has the kinds of which either end has more or fewer than at the start.
CENSUS = f"""
    from arguments import *
    library.mig_private_entry.restype = POINTER(c_void_p)
    count_objects = CFUNCTYPE(c_int, c_uint16, c_void_p, c_void_p)(library.mig_private_entry(2)[3])
    KINDS = { {name: kind["number"] for name, kind in specs.cuda.KINDS.items()} }
    # A range that a graph has allocated stays on record until the driver uses it again.
    del KINDS["graph_memory"]
    # Only another process can give this.
    del KINDS["imported"]
    # No call frees these.
    del KINDS["device_resource"], KINDS["partition"]
    def census():
        for name, number in KINDS.items():
            both = (c_uint * 2)()
            check(count_objects(number, address(both), address(both) + 4))
            yield name, tuple(both)
    def counts():
        return sorted(name for name, _ in set(census()) - at_start)
    # Its variable takes 4 MiB of the GPU's memory.
    LARGE = PTX + b".visible .global .b8 large[4194304];"
    def used_mib():
        return (free - cu.MemGetInfo(WORD, WORD)[0]) >> 20
    def captured(work):
        cu.StreamBeginCapture(stream, RELAXED)
        work()
        return cu.StreamEndCapture(stream, WORD)
    def instance(graph):
        return cu.GraphInstantiateWithFlags(WORD, graph, 0)
    def large(name=b"count"):
        module = cu.ModuleLoadData(WORD, LARGE)
        return module, cu.ModuleGetFunction(WORD, module, name)
    start()
    stream = cu.StreamCreate(WORD, 1)
    at_start, free = set(census()), cu.MemGetInfo(WORD, WORD)[0]
"""
EVERY_KIND = """
    from peer import Peer, open_memory
    theirs = (exporter := Peer())("export_memory(upload(bytes(64)))")
    free = cu.MemGetInfo(WORD, WORD)[0]
    def one_of_each():
        global stream
        ends = []
        def made(end, value):
            ends.append(lambda: end(value))
            return value
        stream = made(cu.StreamDestroy, cu.StreamCreate(WORD, 0))
        made(cu.EventDestroy, cu.EventCreate(WORD, 0))
        made(cu.LinkDestroy, cu.LinkCreate(0, 0, 0, WORD))
        made(cu.MemFree, cu.MemAlloc(WORD, 64))
        made(cu.IpcCloseMemHandle, open_memory(theirs))
        module = made(cu.ModuleUnload, cu.ModuleLoadData(WORD, LARGE))
        cu.ModuleGetGlobal(WORD, WORD, module, b"counter")
        count = cu.ModuleGetFunction(WORD, module, b"count")
        kernel = cu.LibraryGetKernel(WORD, loaded, b"count")
        cu.KernelGetFunction(WORD, kernel)
        cu.LibraryGetModule(WORD, loaded)
        cu.LibraryGetGlobal(WORD, WORD, loaded, b"counter")
        graph = made(cu.GraphDestroy, captured(lambda: (
            launch(count, stream=stream), launch(kernel, stream=stream),
            cu.LaunchHostFunc(stream, nothing, 0),
        )))
        cu.GraphAddEmptyNode(WORD, graph, 0, 0)
        cu.GraphLaunch(made(cu.GraphExecDestroy, instance(graph)), stream)
        array = made(cu.ArrayDestroy, cu.Array3DCreate(WORD, shape(16)))
        cu.MemcpyHtoA(array, 0, b"four", 4)
        texture = cu.TexObjectCreate(WORD, resource(OF_ARRAY, array), sampling(), 0)
        made(cu.TexObjectDestroy, texture)
        mipmap = made(cu.MipmappedArrayDestroy, cu.MipmappedArrayCreate(WORD, shape(8, 8), 2))
        cu.MipmappedArrayGetLevel(WORD, mipmap, 1)
        cu.GraphRetainUserObject(graph, cu.UserObjectCreate(WORD, 0, nothing, 1, 1), 1, 1)
        named = made(cu.ModuleUnload, cu.ModuleLoadData(WORD, REFERENCES_PTX))
        cu.ModuleGetSurfRef(WORD, named, b"canvas")
        cu.TexRefSetArray(cu.ModuleGetTexRef(WORD, named, b"picture"), array, 1)
        cu.TexRefSetArray(made(cu.TexRefDestroy, cu.TexRefCreate(WORD)), array, 1)
        looping, context = made(cu.GraphDestroy, cu.GraphCreate(WORD, 0)), cu.CtxGetCurrent(WORD)
        condition = cu.GraphConditionalHandleCreate(WORD, looping, context, 0, 1)
        loop = conditional_node(condition, WHILE, 1, context)
        cu.GraphAddNode_(WORD, looping, 0, 0, loop)
        cu.GraphAddEmptyNode(WORD, bodies_of(loop)[0], 0, 0)
        own = copy_3d(place(address(PAGEABLE), HOST), place(address(PAGEABLE) + 8, HOST), 8)
        cu.GraphAddMemcpyNode(WORD, looping, 0, 0, own, context)
        cu.StreamBeginCapture(made(cu.StreamDestroy, cu.StreamCreate(WORD, 1)), RELAXED)
        return ends, cu.MemHostAlloc(WORD, 64, 0)
    def what_outlasts_a_context():
        base = cu.MemAddressReserve(WORD, GRAIN, 0, 0, 0)
        memory = cu.MemCreate(WORD, GRAIN, physical(), 0)
        cu.MemMap(base, GRAIN, 0, memory, 0)
        pool = cu.MemPoolCreate(WORD, pool_properties())
        pooled = cu.MemAllocFromPoolAsync(WORD, 64, pool, 0)
        whole = device_resource(cu.DeviceGetDevResource, 0)
        green = cu.GreenCtxCreate(WORD, cu.DevResourceGenerateDesc(WORD, whole, 1), 0, 1)
        greens = cu.GreenCtxStreamCreate(WORD, green, 1, 0)
        return [
            lambda: cu.GreenCtxDestroy(green),
            lambda: cu.StreamDestroy(greens),
            lambda: (cu.MemUnmap(base, GRAIN), cu.MemAddressFree(base, GRAIN)),
            lambda: cu.MemRelease(memory),
            lambda: cu.MemPoolDestroy(pool),
            lambda: cu.MemFree(pooled),
        ]
    nothing, PAGEABLE = HostFunction(lambda data: None), create_string_buffer(16)
"""


class Objects(Case):
    def shows(self, expected, *texts):
        text = "".join(map(textwrap.dedent, (CENSUS, *texts)))
        local = *simgpu.sanitized(), "--pinned-memory", "16M"
        self.prints(text, expected, simgpu.sanitized_guest(), local=local)

    def test_each_kind_returns_to_its_starting_count_in_any_order(self):
        text = """
            import random
            for seed in range(20):
                loaded = cu.LibraryLoadData(WORD, LARGE, 0, 0, 0, 0, 0, 0)
                lasting = what_outlasts_a_context()
                ends, pinned = one_of_each()
                ends += lasting
                ends.append(lambda: cu.LibraryUnload(loaded))
                missing = set(KINDS) - set(counts())
                random.Random(seed).shuffle(ends)
                for end in ends:
                    end()
                # This waits for the last launch, and so for its host function.
                cu.StreamBeginCapture(last := cu.StreamCreate(WORD, 1), RELAXED)
                cu.MemFreeHost(pinned)
                cu.StreamDestroy(last)
                print(*missing, *counts(), used_mib())
        """
        self.shows("context 0 " * 20, EVERY_KIND, text)

    def test_a_context_takes_all_that_is_in_it(self):
        text = """
            loaded = cu.LibraryLoadData(WORD, LARGE, 0, 0, 0, 0, 0, 0)
            context = cu.CtxCreate(WORD, 0, 0)
            lasting = what_outlasts_a_context()
            one_of_each()
            print(set(counts()) == set(KINDS))
            cu.CtxDestroy(context)
            for end in lasting:
                end()
            print(*counts(), "|")
            cu.LibraryUnload(loaded)
            print(*counts(), used_mib())
        """
        self.shows("True kernel library | 0", EVERY_KIND, text)

    def test_an_unrelated_graph_keeps_no_module(self):
        text = """
            unrelated = instance(captured(lambda: None))
            cu.StreamBeginCapture(cu.StreamCreate(WORD, 1), RELAXED)
            for _ in range(100):
                module, count = large()
                graph = captured(lambda: launch(count, stream=stream))
                cu.ModuleUnload(module)
                cu.GraphDestroy(graph)
            print(used_mib())
        """
        self.shows("0", text)

    def test_a_module_stays_until_the_last_graph_that_has_its_code_goes(self):
        text = """
            module, add = large(b"add")
            data = upload(bytes(4))
            joined, event = cu.StreamCreate(WORD, 1), cu.EventCreate(WORD, 0)
            # The launch is in a stream that has joined one capture while another has begun.
            def work():
                cu.StreamBeginCapture(other := cu.StreamCreate(WORD, 1), RELAXED)
                cu.EventRecord(event, stream), cu.StreamWaitEvent(joined, event, 0)
                launch(add, data, 5, stream=joined)
                cu.EventRecord(event, joined), cu.StreamWaitEvent(stream, event, 0)
                cu.StreamDestroy(other)
            graph = captured(work)
            cu.ModuleUnload(module)
            ready = instance(graph)
            cu.GraphDestroy(graph)
            cu.GraphLaunch(ready, 0)
            print(download(data, 1)[0], cu.MemFree(data) or used_mib())
            cu.GraphExecDestroy(ready)
            print(used_mib())
        """
        self.shows("5 4 0", text)

    def test_a_node_that_is_updated_lets_go_of_its_last_code(self):
        text = """
            graph, none = cu.GraphCreate(WORD, 0), params()
            first = kernel_node(kernel(PTX, b"count"), none)
            node = cu.GraphAddKernelNode(WORD, graph, 0, 0, first)
            ready = instance(graph)
            for _ in range(20):
                module, count = large()
                cu.GraphExecKernelNodeSetParams(ready, node, kernel_node(count, none))
                cu.ModuleUnload(module)
            cu.GraphLaunch(ready, 0)
            attempt(cu.CtxSynchronize)
            print(used_mib())
        """
        self.shows("ok 4", text)

    def test_a_host_function_outlasts_its_graph_until_it_has_run(self):
        text = """
            import threading
            gate, runs = threading.Event(), []
            hold, note = HostFunction(lambda data: gate.wait()), HostFunction(runs.append)
            graph = captured(lambda: cu.LaunchHostFunc(stream, note, 7))
            ready = instance(graph)
            cu.LaunchHostFunc(stream, hold, 0)
            cu.GraphLaunch(ready, stream), cu.GraphLaunch(ready, stream)
            cu.GraphDestroy(graph), cu.GraphExecDestroy(ready)
            gate.set()
            cu.StreamSynchronize(stream)
            print(*runs, "callback" in counts())
        """
        self.shows("7 7 False", text)

    def test_marks_do_not_pile_up(self):
        text = """
            for _ in range(200):
                cu.GraphDestroy(captured(lambda: None))
                cu.StreamSynchronize(stream)
            print(dict(census())["mark"][1] < 5)
        """
        self.shows("True", text)

    def test_ranges_and_dependencies(self):
        self.assertEqual(run(BUILD / "testing/object-test").stdout, "ok\n")

    def test_a_graph_that_is_lent_during_its_capture(self):
        text = """
            count = kernel(PTX, b"count")
            at_start = set(census())
            def lent(on):
                cu.StreamBeginCapture(on, RELAXED)
                launch(count, stream=on)
                return cu.StreamGetCaptureInfo(on, c_int, 0, WORD, WORD, WORD)[1]
            graph = lent(stream)
            attempt(cu.GraphDestroy, graph)
            cu.StreamEndCapture(stream, WORD)
            attempt(cu.GraphDestroy, graph)
            graph = lent(stream)
            attempt(cu.StreamQuery, stream), attempt(cu.StreamEndCapture, stream, WORD)
            attempt(cu.GraphGetNodes, graph, 0, WORD)
            graph = lent(other := cu.StreamCreate(WORD, 1))
            cu.StreamDestroy(other)
            attempt(cu.GraphGetNodes, graph, 0, WORD)
            print(*set(counts()) - {"mark"})
        """
        spoilt = "STREAM_CAPTURE_UNSUPPORTED STREAM_CAPTURE_INVALIDATED"
        self.shows(f"ILLEGAL_STATE ok {spoilt} INVALID_VALUE INVALID_VALUE", text)

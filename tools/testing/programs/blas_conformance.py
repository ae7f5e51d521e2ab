# SPDX-License-Identifier: GPL-2.0
"""cuBLASLt's numbers, and how cuBLAS behaves in streams and at the edges."""

import contextlib
import itertools
import math
import random
import struct
import threading
import unittest
from ctypes import CFUNCTYPE, c_float, c_int, c_void_p

from blas import BlasError, blas, lt, pack, pointers, size_of, unpack
from blas_lt import (
    BIAS,
    DGELU,
    GELU,
    GELU_AUX,
    POINTER_ARRAY,
    RELU,
    ROW_ORDER,
    attribute,
    heuristics,
    layout,
    operation,
    transformation,
)
from blas_numbers import GLOBAL_CAPTURE, NON_BLOCKING, differences, numbers
from driver import WORD, cu, download, ints, start, upload

ONE, ZERO = pack("S", [1]), pack("S", [0])
M, N, K = 8, 3, 4


def gelu(x):
    return x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


class Matrix:
    """A batch of random matrices on the device, with room between their lines."""

    def __init__(self, letter, rows, cols, trans=0, order=0, batch=1):
        rows, cols = (cols, rows) if trans else (rows, cols)
        self.letter, self.trans, self.order, self.ld, self.stride = letter, trans, order, 12, 96
        self.values = numbers(random, letter, self.stride * batch)
        self.at = upload(pack(letter, self.values))
        self.layout = layout(letter, rows, cols, 12, order=order, batch=batch, stride=self.stride)

    def index(self, i, j, which=0):
        i, j = (j, i) if bool(self.trans) != bool(self.order) else (i, j)
        return i + j * self.ld + which * self.stride

    def __getitem__(self, where):
        value = self.values[self.index(*where)]
        return value.conjugate() if self.trans == 2 else value

    def wrong(self, formula, rows=M, cols=N):
        expected = self.values[:]
        for where in itertools.product(range(rows), range(cols), range(len(expected) // 96)):
            expected[self.index(*where)] = formula(*where)
        got = unpack(self.letter, download(self.at, len(expected) * size_of(self.letter)))
        return differences(self.letter, got, expected)


class Case(unittest.TestCase):
    def setUp(self):
        random.seed(self.id())
        start()
        self.handle, self.light = blas.Create(WORD), lt.Create(WORD)
        self.addCleanup(blas.Destroy, self.handle)
        self.addCleanup(lt.Destroy, self.light)

    def floats(self, at, count):
        return unpack("S", download(at, 4 * count))


class Light(Case):
    def prepare(self, types="SSS", transa=0, transb=0, order=0, batch=1, **attributes):
        self.a = Matrix(types[0], M, K, transa, order, batch)
        self.b = Matrix(types[0], K, N, transb, order, batch)
        self.c, self.d = (Matrix(types[1], M, N, 0, order, batch) for _ in "cd")
        self.desc = operation(types[2], transa=transa, transb=transb, **attributes)

    def layouts(self):
        return [each.layout for each in (self.a, self.b, self.c, self.d)]

    def matmul(self, alpha=ONE, beta=ZERO, algo=0, stream=0, handle=None):
        a, b, c, d = ((each.at, each.layout) for each in (self.a, self.b, self.c, self.d))
        handle = handle or self.light
        lt.Matmul(handle, self.desc, alpha, *a, *b, beta, *c, *d, algo, 0, 0, stream)

    def ab(self, i, j, which):
        return sum(self.a[i, k, which] * self.b[k, j, which] for k in range(K))

    def test_types_orders_and_batches(self):
        for types in "HHH HHS HSS TTS TSS SSS DDD CCC ZZZ BII".split():
            for order, batch in (0, 1), (ROW_ORDER, 2):
                modes = (0, 0) if types == "BII" else (random.randrange(3), random.randrange(3))
                self.prepare(types, *modes, order, batch)
                algo = heuristics(self.light, self.desc, self.layouts())[0]
                self.matmul(pack(types[2], [2]), pack(types[2], [-3]), algo)
                self.assertEqual(
                    self.d.wrong(lambda *w: 2 * self.ab(*w) - 3 * self.c[w]), [], types
                )

    def test_epilogues(self):
        functions = {0: float, RELU: lambda x: max(x, 0), GELU: gelu}
        for types, (epilogue, function) in itertools.product(("SSS", "HHS"), functions.items()):
            bias = Matrix(types[1], M, 1, batch=2)
            self.prepare(types, batch=2, epilogue=epilogue | BIAS, bias=bias.at, bias_stride=96)
            self.matmul()
            wrong = self.d.wrong(
                lambda i, j, w, f=function, b=bias: f(self.ab(i, j, w) + b[i, 0, w])
            )
            self.assertEqual(wrong, [], (types, epilogue))

    def test_gelu_keeps_its_input_for_the_gradient(self):
        aux = Matrix("S", M, N)
        self.prepare(epilogue=GELU_AUX, aux=aux.at, aux_ld=aux.ld)
        self.matmul()
        self.assertEqual(self.d.wrong(lambda *w: gelu(self.ab(*w))) + aux.wrong(self.ab), [])

        aux = Matrix("S", M, N)
        self.prepare(epilogue=DGELU, aux=aux.at, aux_ld=aux.ld)
        self.matmul()

        def gradient(*w):
            return self.ab(*w) * (gelu(aux[w] + 1e-6) - gelu(aux[w] - 1e-6)) / 2e-6

        self.assertEqual(self.d.wrong(gradient), [])

    def test_scalars_on_the_device(self):
        x, y = Matrix("S", M, 1), Matrix("S", M, 1)
        self.prepare(pointer_mode=1)
        self.matmul(x.at, y.at)
        self.assertEqual(self.d.wrong(lambda *w: x[0, 0] * self.ab(*w) + y[0, 0] * self.c[w]), [])

    def test_no_product_of_floats_takes_a_vector_of_scalars(self):
        x = Matrix("S", M, 1)
        for mode, beta in (2, x.at), (3, 0), (4, ONE):
            self.prepare(pointer_mode=mode)
            with self.assertRaisesRegex(BlasError, "NOT_SUPPORTED"):
                self.matmul(x.at, beta)

    def test_arrays_of_pointers(self):
        self.prepare(batch=2)
        args = []
        for each, shape in (self.a, (M, K)), (self.b, (K, N)), (self.d, (M, N)):
            at = pointers(each.at, each.at + 4 * each.stride)
            args.append((at, layout("S", *shape, each.ld, batch=2, mode=POINTER_ARRAY)))
        a, b, d = args
        lt.Matmul(self.light, self.desc, ONE, *a, *b, ZERO, *d, *d, 0, 0, 0, 0)
        self.assertEqual(self.d.wrong(self.ab), [])

    def test_an_algorithm_of_ones_own(self):
        self.prepare()
        types, algo, ids = (68, 0, 0, 0, 0, 0), (WORD * 8)(), ints(*[-1] * 32)
        count = lt.MatmulAlgoGetIds(self.light, *types, len(ids), ids, c_int)
        # Few of NVIDIA's suit so small a product.
        for chosen in ids[:count]:
            with contextlib.suppress(BlasError):
                lt.MatmulAlgoInit(self.light, *types, chosen, algo)
                lt.MatmulAlgoConfigSetAttribute(algo, 2, ints(4), 4)
                lt.MatmulAlgoCheck(self.light, self.desc, *self.layouts(), algo, (WORD * 12)())
                break
        config = [attribute(lt.MatmulAlgoConfigGetAttribute, algo, i) for i in (0, 2)]
        self.assertEqual(config, [chosen, 4])
        self.assertEqual(attribute(lt.MatmulAlgoCapGetAttribute, algo, 3), 1)
        self.matmul(algo=algo, handle=self.handle)
        self.assertEqual(self.d.wrong(self.ab), [])
        with self.assertRaises(BlasError):
            self.matmul(algo=bytes(range(64)))

    def test_a_graph_keeps_the_scalars_that_it_was_captured_with(self):
        self.prepare()
        self.c = self.d
        stream, alpha = cu.StreamCreate(WORD, 0), (c_float * 1)(2)
        cu.StreamBeginCapture(stream, GLOBAL_CAPTURE)
        self.matmul(alpha, ONE, heuristics(self.light, self.desc, self.layouts())[0], stream)
        replay = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(stream, WORD), 0)
        alpha[0] = 100
        lt.MatmulDescDestroy(self.desc)
        for _ in range(3):
            cu.GraphLaunch(replay, stream)
        self.assertEqual(self.d.wrong(lambda *w: 6 * self.ab(*w) + self.c[w]), [])

    def test_transform(self):
        a, b = Matrix("H", M, N, 1, 0, 2), Matrix("H", M, N, 0, ROW_ORDER, 2)
        c, desc = Matrix("S", M, N, batch=2), transformation("S", transa=1)
        terms = pack("S", [2]), a.at, a.layout, pack("S", [3]), b.at, b.layout
        lt.MatrixTransform(self.light, desc, *terms, c.at, c.layout, 0)
        self.assertEqual(c.wrong(lambda *w: 2 * a[w] + 3 * b[w]), [])
        of_two_types = *terms[:4], c.at, c.layout
        with self.assertRaises(BlasError):
            lt.MatrixTransform(self.light, desc, *of_two_types, c.at, c.layout, 0)


class Classic(Case):
    def gemm(self, alpha, a, beta, c, k=2):
        blas.Sgemm(self.handle, 0, 0, 2, 2, k, alpha, a, 2, a, 2, beta, c, 2)

    def test_what_is_multiplied_by_zero_is_not_read(self):
        ones, nans = upload(ONE * 4), upload(pack("S", [math.nan] * 4))
        self.gemm(ZERO, nans, pack("S", [3]), ones)
        self.gemm(ONE, ones, ZERO, nans)
        self.gemm(ONE, ones, pack("S", [2]), nans, k=0)
        self.assertEqual(self.floats(ones, 4) + self.floats(nans, 4), [3] * 4 + [36] * 4)

    def test_halves_round_to_even(self):
        """Every finite half is scaled, which gives ties, subnormals and overflows."""
        halves = unpack("H", struct.pack("31744H", *range(0x7C00)))
        for factor in 1.5, -0.375:
            at = upload(pack("H", halves))
            blas.ScalEx(self.handle, len(halves), pack("S", [factor]), 0, at, 2, 1, 0)
            products = [x * factor if x * factor < 65520 else math.inf for x in halves]
            self.assertTrue(download(at, 2 * len(halves)) == pack("H", products))

    def test_work_waits_for_its_own_stream_only(self):
        held, free = (cu.StreamCreate(WORD, NON_BLOCKING) for _ in range(2))
        ones, c, go = upload(ONE * 4), upload(ONE * 4), threading.Event()
        gate = CFUNCTYPE(None, c_void_p)(lambda _: go.wait(60))
        # A routine's first call loads its kernel, which waits for every stream.
        self.gemm(ONE, ones, ONE, upload(ONE * 4))
        blas.Sasum(self.handle, 4, ones, 1, c_float)
        cu.LaunchHostFunc(held, gate, 0)
        blas.SetStream(self.handle, held)
        self.gemm(ONE, ones, pack("S", [10]), c)
        blas.SetStream(self.handle, free)
        self.gemm(ONE, ones, ONE, c)
        self.assertEqual(blas.Sasum(self.handle, 4, c, 1, c_float), 12)
        go.set()
        blas.SetStream(self.handle, held)
        self.assertEqual(blas.Sasum(self.handle, 4, c, 1, c_float), 128)

    def test_groups(self):
        a, b = Matrix("S", M, K, batch=3), Matrix("S", K, N, batch=3)
        for name, types in ("SgemmGroupedBatched", ()), ("GemmGroupedBatchedEx", (0,)):
            c, ld = Matrix("S", M, N, batch=3), ints(12, 12)
            at = [(pointers(*(x.at + 384 * i for i in range(3))), *types, ld) for x in (a, b, c)]
            shapes = ints(0, 0), ints(0, 0), ints(M, M), ints(N, N), ints(K, 2)
            args = *shapes, pack("S", [2, 3]), *at[0], *at[1], pack("S", [0, 1]), *at[2]
            getattr(blas, name)(self.handle, *args, 2, ints(2, 1), *[68] * len(types))

            def formula(i, j, w, c=c):
                ab = sum(a[i, k, w] * b[k, j, w] for k in range(K if w < 2 else 2))
                return 2 * ab if w < 2 else 3 * ab + c[i, j, w]

            self.assertEqual(c.wrong(formula), [], name)

    def test_a_singular_matrix_is_told_by_its_info(self):
        a, pivots, info = upload(pack("S", [1, 2, 2, 4])), upload(bytes(8)), upload(bytes(4))
        blas.SgetrfBatched(self.handle, 2, pointers(a), 2, pivots, info, 1)
        self.assertEqual(unpack("I", download(pivots, 8) + download(info, 4)), [2, 2, 2])


if __name__ == "__main__":
    unittest.main()

# SPDX-License-Identifier: GPL-2.0
"""The numbers of cuDNN, cuFFT, cuSOLVER and cuRAND, against their formulas."""

import cmath
import functools
import itertools
import math
import os
import random
import statistics
import unittest
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_double, c_float, c_int

import math_libraries as m
from binding import WORD, address, ints
from driver import cu, start
from math_libraries import ONE, ZERO, dnn, fft, get, put, rand, room, solver


def numbers(count):
    return [random.uniform(-1, 1) for _ in range(count)]


class Case(unittest.TestCase):
    def setUp(self):
        random.seed(0)
        start()
        self.stream = cu.StreamCreate(WORD, 0)

    def needs_kernels(self):
        cu.CtxSynchronize()
        if os.environ.get("MIG_KERNELS_DO_NOT_RUN"):
            self.skipTest("kernels do not execute here")

    def close(self, got, expected, error=1e-2):
        """The usual error allows for TF32."""
        self.needs_kernels()
        worst = max(abs(a - b) for a, b in zip(got, expected, strict=True))
        self.assertLess(worst, error, f"{got[:6]}, not {expected[:6]}")

    def through_a_graph(self, work):
        cu.StreamBeginCapture(self.stream, 0)
        work()
        graph = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(self.stream, WORD), 0)
        return functools.partial(cu.GraphLaunch, graph, self.stream)


X, W = (2, 3, 6, 6), (4, 3, 3, 3)
Y = 2, 4, 6, 6


def products():
    """Where in x, w and y each term of a convolution with a padding of 1 is."""
    for n, k, c, i, j, r, s in itertools.product(*map(range, (2, 4, 3, 6, 6, 3, 3))):
        if 0 < i + r <= 6 and 0 < j + s <= 6:
            x = ((n * 3 + c) * 6 + i + r - 1) * 6 + j + s - 1
            yield x, ((k * 3 + c) * 3 + r) * 3 + s, ((n * 4 + k) * 6 + i) * 6 + j


def convolved(*tensors):
    """Gives the one of x, w and y that is None."""
    missing = tensors.index(None)
    result = [0.0] * math.prod((X, W, Y)[missing])
    for places in products():
        result[places[missing]] += math.prod(t[i] for t, i in zip(tensors, places) if t)  # noqa: B905
    return result


class Dnn(Case):
    def setUp(self):
        super().setUp()
        self.handle = dnn.Create(WORD)
        self.addCleanup(dnn.Destroy, self.handle)
        dnn.SetStream(self.handle, self.stream)
        self.x, self.w, self.y = (numbers(math.prod(dims)) for dims in (X, W, Y))

    def test_a_convolution_and_its_gradients(self):
        x, w, y = (m.tensor(*X), put(self.x)), (m.kernel_of(*W), put(self.w)), m.tensor(*Y)
        how = m.convolution(pad=1), 0, room(1 << 20), 1 << 20, ZERO
        out, dx, dw, dy = room(4096), room(4096), room(4096), (y, put(self.y))
        dnn.ConvolutionForward(self.handle, ONE, *x, *w, *how, y, out)
        dnn.ConvolutionBackwardData(self.handle, ONE, *w, *dy, *how, x[0], dx)
        dnn.ConvolutionBackwardFilter(self.handle, ONE, *x, *dy, *how, w[0], dw)
        self.close(get(out, len(self.y)), convolved(self.x, self.w, None))
        self.close(get(dx, len(self.x)), convolved(None, self.w, self.y))
        self.close(get(dw, len(self.w)), convolved(self.x, None, self.y))

    def planned(self, handle):
        plan, out = m.plan_for(handle, m.convolution_operation(X, W, Y, pad=1)), room(4096)
        pack = m.pack_for(plan, {1: put(self.x), 2: put(self.w), 3: out})
        return plan, pack, out

    def test_a_plan_runs_again_and_again(self):
        plan, pack, out = self.planned(self.handle)
        for _ in range(3):
            cu.MemsetD8(out, 0, 4096)
            dnn.BackendExecute(self.handle, plan, pack)
            self.close(get(out, len(self.y)), convolved(self.x, self.w, None))

    def test_a_plan_in_a_graph(self):
        plan, pack, out = self.planned(self.handle)
        dnn.BackendExecute(self.handle, plan, pack)
        launch = self.through_a_graph(lambda: dnn.BackendExecute(self.handle, plan, pack))
        dnn.BackendDestroyDescriptor(pack)
        cu.MemsetD8(out, 0, 4096)
        launch()
        self.close(get(out, len(self.y)), convolved(self.x, self.w, None))

    def test_plans_from_threads(self):
        def work(_):
            start()
            handle = dnn.Create(WORD)
            dnn.SetStream(handle, cu.StreamCreate(WORD, 0))
            plan, pack, out = self.planned(handle)
            for _ in range(20):
                dnn.BackendExecute(handle, plan, pack)
            return get(out, len(self.y))

        with ThreadPoolExecutor(4) as pool:
            for got in list(pool.map(work, range(4))):
                self.close(got, convolved(self.x, self.w, None))

    def test_batch_normalisation(self):
        x, per_channel, out = m.tensor(*X), dnn.CreateTensorDescriptor(WORD), room(4096)
        dnn.DeriveBNTensorDescriptor(per_channel, x, m.SPATIAL)
        scale, bias, running = numbers(3), numbers(3), (put([0.0] * 3), put([1.0] * 3))
        dnn.BatchNormalizationForwardTraining(
            *(self.handle, m.SPATIAL, ONE, ZERO, x, put(self.x), x, out, per_channel),
            *(put(scale), put(bias), c_double(0.5), *running, c_double(1e-5), 0, 0),
        )
        channels = [[v for i, v in enumerate(self.x) if i // 36 % 3 == c] for c in range(3)]
        means = list(map(statistics.fmean, channels))
        gains = [s / statistics.pstdev(each) for s, each in zip(scale, channels, strict=True)]
        each = ((v, i // 36 % 3) for i, v in enumerate(self.x))
        self.close(get(out, 216), [(v - means[c]) * gains[c] + bias[c] for v, c in each], 1e-3)
        self.close(get(running[0], 3), [mean / 2 for mean in means], 1e-4)
        self.close(get(running[1], 3), [(1 + statistics.variance(c)) / 2 for c in channels], 1e-4)

    def test_layers_without_weights(self):
        x, data, out = m.tensor(2, 4, 1, 1), numbers(8), room(32)
        relu, pool = dnn.CreateActivationDescriptor(WORD), dnn.CreatePoolingDescriptor(WORD)
        dnn.SetActivationDescriptor(relu, 1, 0, c_double(0))
        dnn.SetPooling2dDescriptor(pool, 0, 0, 2, 2, 0, 0, 2, 2)
        rest = put(data), ZERO

        dnn.ActivationForward(self.handle, relu, ONE, x, *rest, x, out)
        self.close(get(out, 8), [max(v, 0) for v in data], 1e-6)
        dnn.SoftmaxForward(self.handle, 1, 0, ONE, x, *rest, x, out)
        sums = [sum(map(math.exp, data[i : i + 4])) for i in (0, 4)]
        self.close(get(out, 8), [math.exp(v) / sums[i // 4] for i, v in enumerate(data)], 1e-5)
        shapes = m.tensor(1, 2, 2, 2), m.tensor(1, 2, 1, 1)
        dnn.PoolingForward(self.handle, pool, ONE, shapes[0], *rest, shapes[1], out)
        self.close(get(out, 2), [max(data[:4]), max(data[4:])], 1e-6)


def transformed(values, sign=-1):
    turn = sign * 2j * math.pi / len(values)
    return [
        sum(v * cmath.exp(turn * i * k) for i, v in enumerate(values)) for k in range(len(values))
    ]


def complex_numbers(pointer, count, letter="f"):
    parts = get(pointer, 2 * count, letter)
    return list(map(complex, parts[::2], parts[1::2]))


class Fft(Case):
    def plan(self, *how, name="Plan1d"):
        plan = getattr(fft, name)(c_int, *how)
        self.addCleanup(fft.Destroy, plan)
        fft.SetStream(plan, self.stream)
        return plan

    def test_both_directions_in_place(self):
        values = list(map(complex, numbers(15), numbers(15)))
        plan = self.plan(15, m.Z2Z, 1)
        for sign in -1, 1:
            data = put(values, "d")
            fft.ExecZ2Z(plan, data, data, c_int(sign))
            self.close(complex_numbers(data, 15, "d"), transformed(values, sign), 1e-10)

    def test_real_numbers_there_and_back(self):
        values, half, back = numbers(24), room(8 * 14), room(4 * 24)
        fft.ExecR2C(self.plan(12, m.R2C, 2), put(values), half)
        expected = transformed(values[:12])[:7] + transformed(values[12:])[:7]
        self.close(complex_numbers(half, 14), expected, 1e-4)
        fft.ExecC2R(self.plan(12, m.C2R, 2), half, back)
        self.close(get(back, 24), [12 * value for value in values], 1e-4)

    def test_columns_in_a_graph(self):
        values, out = list(map(complex, numbers(24), numbers(24))), room(8 * 24)
        plan = self.plan(1, ints(8), ints(8), 3, 1, ints(8), 1, 8, m.C2C, 3, name="PlanMany")
        data = put(values)
        launch = self.through_a_graph(lambda: fft.ExecC2C(plan, data, out, c_int(-1)))
        launch()
        expected = [each for i in range(3) for each in transformed(values[i::3])]
        self.close(complex_numbers(out, 24), expected, 1e-4)


N, LOWER, VECTORS = 5, 0, 1


def times(a, b):
    """Matrices are lists of N columns."""
    columns = range(len(b) // N)
    return [sum(a[k * N + i] * b[j * N + k] for k in range(N)) for j in columns for i in range(N)]


def transposed(a):
    return [a[i * N + j] for j in range(N) for i in range(N)]


def scaled(a, factors):
    return [value * factors[i // N] for i, value in enumerate(a)]


class Solver(Case):
    def setUp(self):
        super().setUp()
        self.handle, self.params = solver.Create(WORD), solver.CreateParams(WORD)
        self.addCleanup(solver.Destroy, self.handle)
        self.addCleanup(solver.DestroyParams, self.params)
        solver.SetStream(self.handle, self.stream)
        root = numbers(N * N)
        self.a = [v + (i % (N + 1) == 0) for i, v in enumerate(times(root, transposed(root)))]
        self.matrix, self.info, self.values = put(self.a), put([7], "i"), room(4 * N)

    def succeeded(self, got, expected):
        self.close(got, expected, 1e-3)
        self.assertEqual(get(self.info, 1, "i"), [0])

    def test_a_system_by_lu(self):
        b, pivots = numbers(N), room(4 * N)
        x, size = put(b), solver.Sgetrf_bufferSize(self.handle, N, N, self.matrix, N, c_int)
        solver.Sgetrf(self.handle, N, N, self.matrix, N, room(4 * size), pivots, self.info)
        self.needs_kernels()
        solver.Sgetrs(self.handle, 0, N, 1, self.matrix, N, pivots, x, N, self.info)
        self.succeeded(times(self.a, get(x, N)), b)

    def test_cholesky(self):
        start_of = self.handle, self.params, LOWER, N, m.FLOAT
        m.with_workspaces("Xpotrf", *start_of, self.matrix, N, m.FLOAT, after=[self.info])
        lower = [v * (i % N >= i // N) for i, v in enumerate(get(self.matrix, N * N))]
        self.succeeded(times(lower, transposed(lower)), self.a)
        negative = put([-value for value in self.a])
        m.with_workspaces("Xpotrf", *start_of, negative, N, m.FLOAT, after=[self.info])
        self.assertEqual(get(self.info, 1, "i"), [1])

    def test_eigenvectors(self):
        arguments = VECTORS, LOWER, N, m.FLOAT, self.matrix, N, m.FLOAT, self.values, m.FLOAT
        self.needs_kernels()
        m.with_workspaces("Xsyevd", self.handle, self.params, *arguments, after=[self.info])
        vectors = get(self.matrix, N * N)
        self.succeeded(times(self.a, vectors), scaled(vectors, get(self.values, N)))

    def test_singular_values_by_jacobi(self):
        settings, u, v = solver.CreateGesvdjInfo(WORD), room(4 * N * N), room(4 * N * N)
        self.addCleanup(solver.DestroyGesvdjInfo, settings)
        solver.XgesvdjSetMaxSweeps(settings, 50)
        arguments = self.handle, VECTORS, 0, N, N, self.matrix, N, self.values, u, N, v, N
        size = solver.Sgesvdj_bufferSize(*arguments, c_int, settings)
        self.needs_kernels()
        solver.Sgesvdj(*arguments, room(4 * size), size, self.info, settings)
        left = scaled(get(u, N * N), get(self.values, N))
        self.succeeded(times(left, transposed(get(v, N * N))), self.a)


class Random(Case):
    COUNT = 20000

    def generator(self, seed, create=None):
        made = (create or rand.CreateGenerator)(WORD, m.PHILOX)
        self.addCleanup(rand.DestroyGenerator, made)
        rand.SetPseudoRandomGeneratorSeed(made, seed)
        return made

    def uniform(self, generator):
        out = room(4 * self.COUNT)
        rand.GenerateUniform(generator, out, self.COUNT)
        return get(out, self.COUNT)

    def test_a_seed_decides_the_numbers(self):
        first, again, other = map(self.generator, (1, 1, 2))
        rand.SetStream(again, self.stream)
        values = self.uniform(first)
        self.close([statistics.fmean(values), statistics.variance(values)], [1 / 2, 1 / 12])
        self.assertEqual(self.uniform(again), values)
        self.assertNotEqual(self.uniform(again), values)
        self.assertNotEqual(self.uniform(other), values)

    def test_a_normal_distribution(self):
        out = room(8 * self.COUNT)
        rand.GenerateNormalDouble(self.generator(3), out, self.COUNT, c_double(5), c_double(2))
        values = get(out, self.COUNT, "d")
        self.close([statistics.fmean(values), statistics.stdev(values)], [5, 2], 0.06)

    def test_a_generator_for_the_host_gives_the_same(self):
        on_host = (c_float * self.COUNT)()
        generator = self.generator(4, rand.CreateGeneratorHost)
        rand.GenerateUniform(generator, address(on_host), self.COUNT)
        self.assertTrue(0 < min(on_host) < 0.01 and 0.99 < max(on_host) <= 1)
        self.close(self.uniform(self.generator(4)), list(on_host), 1e-6)


if __name__ == "__main__":
    unittest.main()

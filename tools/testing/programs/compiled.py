# SPDX-License-Identifier: GPL-2.0
"""Kernels as NVRTC compiles them, against the same C on the CPU or against known answers."""

import ctypes
import itertools
import math
import random
import struct
import subprocess
import tempfile
import unittest

from cuda.bindings import nvrtc
from driver import WORD, cu, download, launch, start, upload

TYPES = {
    "signed char": "b", "unsigned char": "B", "short": "h", "unsigned short": "H", "int": "i",
    "unsigned": "I", "long long": "q", "unsigned long long": "Q", "float": "f", "double": "d",
}  # fmt: skip
INTEGERS, REALS = list(TYPES)[:8], ["float", "double"]
WIDE = INTEGERS[4:]
COMMON = ["a + b", "a - b", "a * b + c", "-a", "a < b ? b : c", "(a >= b) + 2 * (a != c)"]
# (types of a, b and c; expressions; for each, the CPU's if it differs)
EXACT = [
    (TYPES, COMMON),
    (INTEGERS, [
        "(a & b) | (~a ^ c)", "a << (b & 7)", "a >> (b & 7)", "b + 1 > 1 || b + 1 < 0 ? a / b : 0",
        "b > 0 ? a % b : 0", "a / 7 + b % 10", "(signed char)a + (unsigned short)b", "!a && b",
        "(float)a > 1e6f ? 1 : (T)((float)a / 3)", "(a >> 3 & 31) | (b & 7) << 5",
    ]),
    (WIDE, ["a << (b & 31) ^ c >> (b & 31)", "bits((float)a)", "bits((double)a)"]),
    (["unsigned"], [
        ("__popc(a)", "__builtin_popcount(a)"), ("__clz(a)", "a ? __builtin_clz(a) : 32"),
        ("__ffs(a)", "__builtin_ffs(a)"), ("__umulhi(a, b)", "(unsigned long)a * b >> 32"),
        ("__byte_perm(a, 0, 0x0123)", "__builtin_bswap32(a)"), "a << 5 | a >> 27",
        ("__funnelshift_r(a, b, c)", "((unsigned long)b << 32 | a) >> (c & 31)"),
        ("__brev(a) >> 30", "(a & 1) << 1 | (a >> 1 & 1)"),
    ]),
    (["long long"], [("__mul64hi(a, b)", "(__int128)a * b >> 64"), "(long long)(int)a * (int)b"]),
    (REALS, [
        "a / b", "sqrt(a)", "fma(a, b, c)", "fabs(a)", "floor(a)", "ceil(a)", "trunc(a)", "rint(a)",
        "round(a)", "copysign(a, b)", "fmin(a, b) + (T)0", "fmax(a, b) + (T)0", "!!isnan(a)",
        "!!isinf(a)", "(float)a", "fabs(a) < 1e9 ? (int)a : 0", "a > 0 && a < 1e18 ? (long)a : 0",
        "fmod(a, b)", "!(a < b)",
    ]),
]  # fmt: skip
CLOSE = [(REALS, [
    "sin(a)", "cos(a)", "tan(a)", "exp(a)", "log(a)", "exp2(a)", "log2(a)", "tanh(a)", "erf(a)",
    "atan2(a, b)", "pow(fabs(a), b)", "cbrt(a)", "hypot(a, b)",
])]  # fmt: skip
DEVICE_HEAD = """
__device__ unsigned bits(float x) { return __float_as_uint(x); }
__device__ long long bits(double x) { return __double_as_longlong(x); }
"""
CPU_HEAD = """
#include <cmath>
#include <cstring>
using namespace std;
static unsigned bits(float x) { unsigned r; memcpy(&r, &x, 4); return r; }
static long long bits(double x) { long long r; memcpy(&r, &x, 8); return r; }
"""
LANES = range(32)
rng = random.Random(1)


def compile_ptx(source):
    program = nvrtc.nvrtcCreateProgram(source.encode(), b"test.cu", 0, [], [])[1]
    options = [b"--gpu-architecture=compute_75", b"--fmad=false", b"--minimal"]
    if nvrtc.nvrtcCompileProgram(program, len(options), options)[0]:
        log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
        nvrtc.nvrtcGetProgramLog(program, log)
        raise AssertionError(log.decode())
    ptx = bytearray(nvrtc.nvrtcGetPTXSize(program)[1])
    nvrtc.nvrtcGetPTX(program, ptx)
    return bytes(ptx)


def compile_cpu(source):
    with tempfile.TemporaryDirectory() as directory:
        flags = ["-shared", "-fPIC", "-fwrapv", "-ffp-contract=off", "-o", f"{directory}/cpu.so"]
        subprocess.run(["g++", *flags, "-x", "c++", "-"], input=source.encode(), check=True)
        return ctypes.CDLL(f"{directory}/cpu.so")


def operands(code):
    """512 triples, with every pair of the awkward values among them."""
    if code in "fd":
        edges = [0.0, -0.0, 1.0, -1.5, 2.5, 0.5, 1e-40, 3e38, 16777217.0, math.inf, math.nan]
        more = [rng.uniform(-1, 1) * 10 ** rng.randint(-3, 4) for _ in range(200)]
    else:
        width = 8 * struct.calcsize(code)
        raw = [0, 1, 2, 7, -1, -2, 1 << width - 1, (1 << width - 1) - 1]
        raw += [rng.getrandbits(rng.randint(1, width)) for _ in range(200)]
        wrapped = [(x % (1 << width)).to_bytes(width // 8, "little") for x in raw]
        values = [struct.unpack(code, x)[0] for x in wrapped]
        edges, more = values[:8], values[8:]
    pairs = [(a, b, rng.choice(edges + more)) for a, b in itertools.product(edges, edges)]
    return pairs + [tuple(rng.choices(more, k=3)) for _ in range(512 - len(pairs))]


def setUpModule():
    start()


class Arithmetic(unittest.TestCase):
    def compare(self, table, alike):
        cases = [
            (name, *(each if isinstance(each, tuple) else (each, each)))
            for names, expressions in table
            for name, each in itertools.product(names, expressions)
        ]
        device, cpu = DEVICE_HEAD, CPU_HEAD
        for number, (name, theirs, ours) in enumerate(cases):
            head = f"void f{number}({name} *in, {name} *out) {{ typedef {name} T;"
            body = "{ T a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2]; out[i] = "
            device += f'extern "C" __global__ {head} int i = threadIdx.x; {body} {theirs}; }} }}\n'
            cpu += f'extern "C" {head} for (int i = 0; i < 512; i++) {body} {ours}; }} }}\n'
        module, reference = cu.ModuleLoadData(WORD, compile_ptx(device)), compile_cpu(cpu)
        triples, out = {code: operands(code) for code in TYPES.values()}, upload(bytes(4096))
        for number, (name, expression, _) in enumerate(cases):
            code, expected = TYPES[name], ctypes.create_string_buffer(4096)
            data = struct.pack(f"1536{code}", *itertools.chain(*triples[code]))
            reference[f"f{number}"](data, expected)
            function = cu.ModuleGetFunction(WORD, module, b"f%d" % number)
            launch(function, upload(data), out, block=512)
            sides = (struct.unpack_from(f"512{code}", x) for x in (download(out, 4096), expected))
            rows = zip(triples[code], *sides, strict=True)
            with self.subTest(f"{name}: {expression}"):
                self.assertEqual([row for row in rows if not alike(code, *row[1:])][:3], [])

    def test_exact(self):
        self.compare(EXACT, lambda code, a, b: repr(a) == repr(b))

    def test_math_library(self):
        def alike(code, a, b):
            relative, least = (1e-6, 1e-44) if code == "f" else (2e-15, 1e-322)
            return repr(a) == repr(b) or math.isclose(a, b, rel_tol=relative, abs_tol=least)

        self.compare(CLOSE, alike)


class Threads(unittest.TestCase):
    def check(self, body, expected, head="", threads=32, **shape):
        source = f'{head} extern "C" __global__ void k(int *out) {{ int t = threadIdx.x; {body} }}'
        function = cu.ModuleGetFunction(WORD, cu.ModuleLoadData(WORD, compile_ptx(source)), b"k")
        out = upload(bytes(4 * len(expected)))
        launch(function, out, block=threads, **shape)
        got = struct.unpack(f"{len(expected)}i", download(out, 4 * len(expected)))
        self.assertEqual(list(got), list(expected), body)

    def test_shuffles_and_votes(self):
        for expression, expected in {
            "__shfl_sync(~0u, t, 5)": [5] * 32,
            "__shfl_sync(~0u, t, 1, 8)": [t // 8 * 8 + 1 for t in LANES],
            "__shfl_up_sync(~0u, t, 3)": [t - 3 if t >= 3 else t for t in LANES],
            "__shfl_down_sync(~0u, t, 3, 16)": [t + 3 if t % 16 < 13 else t for t in LANES],
            "__shfl_xor_sync(~0u, t * 1.5, 9)": [int((t ^ 9) * 1.5) for t in LANES],
            "__ballot_sync(~0u, t < 4 || t == 8)": [0x10F] * 32,
            "__all_sync(~0u, t) + 2 * __any_sync(~0u, t == 31)": [2] * 32,
            "t < 8 ? __ballot_sync(255, t & 1) : 0": [0xAA] * 8 + [0] * 24,
            "__popc(__match_any_sync(~0u, t / 10))": [10] * 30 + [2] * 2,
        }.items():
            self.check(f"out[t] = {expression};", expected)

    def test_barriers_and_shared_memory(self):
        scan = """
            extern __shared__ int sums[];
            sums[t] = t;
            for (int step = 1; step < blockDim.x; step *= 2) {
                __syncthreads();
                int left = t >= step ? sums[t - step] : 0;
                __syncthreads();
                sums[t] += left;
            }
            out[t] = sums[t];"""
        self.check(scan, list(itertools.accumulate(range(200))), threads=200, shared=800)
        count = "out[t] = __syncthreads_count(t % 3 == 0) + 100 * __syncthreads_or(t == 69);"
        self.check(count, [124] * 70, threads=70)

    def test_atomics(self):
        body = """
            __shared__ int here;
            here = 0;
            __syncthreads();
            atomicAdd(&here, 1);
            atomicMax(out + 1, t - 10); atomicMin(out + 2, t - 10); atomicOr(out + 3, 1 << t % 8);
            atomicInc((unsigned *)out + 4, 6); atomicAdd((float *)out + 5, 0.5f);
            atomicAdd((unsigned long long *)(out + 6), 1ull << 31);
            while (atomicCAS(out + 8, 0, 1)) ;
            ((volatile int *)out)[9] += 2;
            __threadfence();
            atomicExch(out + 8, 0);
            __syncthreads();
            if (!t) atomicAdd(out, here);"""
        expected = [128, 53, -10, 255, 128 % 7, 0x42800000, 0, 64, 0, 256]
        self.check(body, expected, threads=64, grid=2)

    def test_calls(self):
        head = """
            struct pair { char tag; double value; };
            __device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
            __device__ __noinline__ int twice(int n) { return 2 * n; }
            __device__ __noinline__ pair next(pair p, int *seen) { ++*seen; p.value++; return p; }
            __device__ int (*table[])(int) = { fib, twice };"""
        fib = [0, 1, 1, 2, 3, 5, 8, 13]
        self.check("out[t] = table[t & 1](t);", [2 * t if t & 1 else fib[t] for t in range(8)],
                   head, threads=8)  # fmt: skip
        body = "int n = 0; pair p = next({ 3, 1.0 * t }, &n); out[t] = p.value * p.tag + n;"
        self.check(body, [3 * t + 4 for t in LANES], head)

    def test_memory_spaces(self):
        head = "__constant__ short primes[] = { 2, 3, 5, -7 };"
        body = """
            int local[40], *heap = (int *)malloc(16);
            for (int i = 0; i < 40; i++) local[(i + t) % 40] = i;
            *(int4 *)heap = make_int4(local[39], primes[t % 4], 0, 0);
            switch (t % 5) { case 0: heap[2] = 9; break; case 3: heap[2] = t; case 4: heap[2]++; }
            out[t] = heap[0] * heap[1] + heap[2];
            free(heap);"""
        extra = [(9, 0, 0, t + 1, 1)[t % 5] for t in LANES]
        self.check(body, [(39 - t) * (2, 3, 5, -7)[t % 4] + extra[t] for t in LANES], head)


if __name__ == "__main__":
    unittest.main()

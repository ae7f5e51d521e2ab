# SPDX-License-Identifier: GPL-2.0
"""Our declarations against NVIDIA's cuda.h and nvml.h, by what a compiler makes of each."""

import ctypes
import re
import tempfile
import unittest

from common import LIBDIR, TOP, run
from programs import NVIDIA

OURS = TOP / "tools/mig/nvidia"
CUDA, NVML = NVIDIA / "cuda_runtime/include", NVIDIA / "nvml_dev/include"
GUEST = LIBDIR / "guest/libcuda.so.1"
# Makes cuda.h declare every version of each function by its symbol's own name.
THEIR_CUDA = '#define __CUDA_API_VERSION_INTERNAL\n#include "cuda.h"\n'


def compile_c(source, *options):
    return run("gcc", f"-I{OURS}", f"-I{CUDA}", f"-I{NVML}", "-x", "c", "-", *options, input=source)


def evaluate(include, expressions):
    lines = "".join(f'printf("%lld\\n", (long long)({each}));\n' for each in expressions)
    with tempfile.TemporaryDirectory() as directory:
        head = f"#include <stddef.h>\n#include <stdio.h>\n{include}\n"
        compile_c(f"{head}int main(void) {{ {lines} }}", "-o", f"{directory}/facts")
        return dict(zip(expressions, run(f"{directory}/facts").stdout.split(), strict=True))


def facts(header):
    """An expression for each constant, and for each type's size and layout."""
    text = compile_c(f'#include "{header}"', "-E", "-P", "-dD").stdout
    found = re.findall(r"^#define ((?:CU_|NVML_|nvml)\w+) \S", text, re.M)
    for kind, body, name in re.findall(r"typedef (\w+) \{([^{}]*)\}[^;]*?\b(\w+);", text):
        if not re.match("CU|nvml", name):
            continue
        found += [f"sizeof({name})", f"_Alignof({name})"]
        if kind == "enum":
            found += re.findall(r"(\w+)\s*(?:=[^,]*)?(?:,|$)", body.strip())
            continue
        for field in re.findall(r"(\w+)(?:\[\w+\])?;", body):
            found += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
    return found


def functions(header, table):
    """(symbol, parameters) for each line of an X macro."""
    source = f'#include "{header}"\n#define LINE(...) @__VA_ARGS__@\n{table}(LINE)'
    return re.findall(r"@(\w+),(?: \d+,)? (\(.*?\))@", compile_c(source, "-E", "-P").stdout)


class Declarations(unittest.TestCase):
    maxDiff = None

    def compare(self, ours, table, theirs, result):
        expressions, declared = facts(ours), functions(ours, table)
        self.assertGreater(len(expressions), 100)
        self.assertGreater(len(declared), 20)
        self.assertEqual(evaluate(f'#include "{ours}"', expressions), evaluate(theirs, expressions))
        same = [
            f"__builtin_types_compatible_p(typeof({name}), {result} {parameters})"
            for name, parameters in declared
        ]
        self.assertEqual([text for text, ok in evaluate(theirs, same).items() if ok != "1"], [])

    def test_cuda(self):
        self.compare("cuda_api.h", "CUDA_FUNCTIONS", THEIR_CUDA, "CUresult")

    def test_nvml(self):
        self.compare("nvml_api.h", "NVML_FUNCTIONS", '#include "nvml.h"', "nvmlReturn_t")

    def test_every_result_has_its_name(self):
        names = set(re.findall(r"(CUDA_ERROR_\w+) += \d", (CUDA / "cuda.h").read_text()))
        self.assertGreater(len(names), 90)
        self.assertEqual(names - set(facts("cuda_api.h")), set())


class Symbols(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.library = ctypes.CDLL(str(GUEST))
        self.declared = set()
        for mode in ("", "#define CUDA_API_PER_THREAD_DEFAULT_STREAM\n", THEIR_CUDA):
            text = compile_c(f'{mode}#include "cuda.h"', "-E", "-P").stdout
            self.declared |= set(re.findall(r"CUresult (cu\w+) ?\(", text))

    def find(self, name, version, flags=0):
        function, status = ctypes.c_void_p(), ctypes.c_int()
        pointers = ctypes.byref(function), version, ctypes.c_uint64(flags), ctypes.byref(status)
        return self.library.cuGetProcAddress_v2(name.encode(), *pointers), status.value, function

    def address(self, symbol):
        return ctypes.cast(self.library[symbol], ctypes.c_void_p).value

    def test_every_symbol_exists(self):
        self.assertGreater(len(self.declared), 500)
        self.assertEqual({name for name in self.declared if not hasattr(self.library, name)}, set())

    def test_each_version_gets_its_own_symbol(self):
        """cudaTypedefs.h lists the versions of a name. They are its symbols, in order."""
        versions = {}
        text = (CUDA / "cudaTypedefs.h").read_text()
        for name, version in re.findall(r"\*\s?PFN_(cu\w+)_v(\d{4,5})(?:_pt..)?\)", text):
            versions.setdefault(name, set()).add(int(version))
        self.assertGreater(len(versions), 400)
        for name, numbers in versions.items():
            newest = max(s for s in self.declared | {name} if re.fullmatch(name + r"(_v\d)?", s))
            with self.subTest(name):
                self.assertEqual(self.find(name, min(numbers) - 1)[:2], (0, 2))
                self.assertEqual(self.find(name, min(numbers))[2].value, self.address(name))
                self.assertEqual(self.find(name, max(numbers))[2].value, self.address(newest))

    def test_unknown_names_and_versions(self):
        self.assertEqual(self.find("cuAbsent", 12000)[:2], (0, 1))
        self.assertEqual(self.find("cuMemAlloc", 99000)[0], 1)

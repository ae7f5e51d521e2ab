# SPDX-License-Identifier: GPL-2.0
"""Our declarations against NVIDIA's cuda.h and nvml.h, by what a compiler makes of each."""

import ctypes
import json
import re
import tempfile
import unittest

import specs
from common import BUILD, LIBDIR, TOP, run
from programs import NVIDIA

OURS = BUILD / "gen"
CUDA, NVML = NVIDIA / "cu13/include", NVIDIA / "nvml_dev/include"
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


def expressions(facts):
    """One for each constant, and for the size and layout of each type that has a name."""
    found, types = list(facts["constants"]), facts["types"]
    for name, fact in types.items():
        found += fact.get("values", [])
        if "is" in fact and (fact["is"] in types or not fact["is"].startswith("struct")):
            found += [f"sizeof({name})", f"_Alignof({name})"]
        for _, member, _, *bits in types.get(fact.get("is"), {}).get("members", []):
            if member and not bits:
                found += [f"offsetof({name}, {member})", f"sizeof((({name} *)0)->{member})"]
    return found


class Declarations(unittest.TestCase):
    maxDiff = None

    def compare(self, name, theirs):
        facts = json.loads((TOP / f"tools/mig/nvidia/{name}.json").read_text())
        ours = f'#include "{name}_api.h"'
        # THEIR_CUDA leaves out some of the macros.
        plain = f'#include "{name}.h"'
        wanted = [e for e in expressions(facts) if e in facts["constants"]]
        self.assertEqual(evaluate(ours, wanted), evaluate(plain, wanted))
        wanted = [e for e in expressions(facts) if e not in facts["constants"]]
        self.assertGreater(len(wanted), 1000)
        self.assertEqual(evaluate(ours, wanted), evaluate(theirs, wanted))
        same = [
            "__builtin_types_compatible_p(typeof({}), {} ({}))".format(
                symbol, fact["returns"], ", ".join(ctype for ctype, _ in fact["params"]) or "void"
            )
            for symbol, fact in facts["functions"].items()
            # The profiler's functions are in another header.
            if symbol in specs.declared(getattr(specs, name)) and "Profiler" not in symbol
        ]
        self.assertGreater(len(same), 20)
        for header in (ours, theirs):
            self.assertEqual([text for text, ok in evaluate(header, same).items() if ok != "1"], [])

    def test_cuda(self):
        self.compare("cuda", THEIR_CUDA)

    def test_nvml(self):
        self.compare("nvml", '#include "nvml.h"')

    def test_every_result_has_its_name(self):
        results = re.findall(r"(CUDA_ERROR_\w+) += (\d+)", (CUDA / "cuda.h").read_text())
        self.assertGreater(len(results), 90)
        library, found = ctypes.CDLL(str(GUEST)), ctypes.c_char_p()
        for name, value in results:
            library.cuGetErrorName(int(value), ctypes.byref(found))
            self.assertEqual(found.value, name.encode())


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

    def test_nothing_else_is_exported(self):
        exported = run("nm", "-D", "--defined-only", "--format=just-symbols", GUEST).stdout.split()
        own = {name for name in exported if not re.match("cu[A-Z]", name)}
        self.assertEqual(own, {"mig_guest_library", "mig_private_entry"})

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

# SPDX-License-Identifier: GPL-2.0
"""The guest's libnvidia-ml.so.1, as pynvml uses it, and mig-smi."""

import json
import re
import tempfile
import textwrap
from pathlib import Path

import twoslices
from common import BUILD, LIBDIR, TOP, run
from programs import NVIDIA
from scripts import script
from twoslices import BLACKWELL, FIRST, SECOND

LIBRARY, SMI = LIBDIR / "guest/libnvidia-ml.so.1", BUILD / "bin/mig-smi"
A100, MIB = "NVIDIA A100-SXM4-40GB MIG 1g.5gb", 1 << 20
UNINITIALIZED, INVALID, NOT_SUPPORTED, NOT_FOUND, TOO_SMALL, VERSION, LOST = 1, 2, 3, 6, 7, 13, 15
PRELUDE = """
import subprocess
from pynvml import *
raw = CDLL("libnvidia-ml.so.1")
def outcome(function, *args):
    try:
        return function(*args)
    except NVMLError as error:
        return error.value
def processes(device):
    return [(p.pid, p.usedGpuMemory) for p in nvmlDeviceGetComputeRunningProcesses(device)]
"""
STARTED = "nvmlInit(); device = nvmlDeviceGetHandleByIndex(0)\n"


class Nvml(twoslices.Case):
    def nvml(self, route, text, *env, start=STARTED):
        return self.value(route, PRELUDE + start + textwrap.dedent(text), *env)

    def test_every_function_of_the_header_exists_and_nothing_else(self):
        header = f"{NVIDIA}/nvml_dev/include/nvml.h"
        text = run("gcc", "-E", "-P", "-DNVML_NO_UNVERSIONED_FUNC_DEFS", header).stdout
        declared = set(re.findall(r"(?:nvmlReturn_t|char ?\*)\s+(nvml\w+) ?\(", text))
        self.assertGreater(len(declared), 380)
        self.assertEqual(
            set(run("nm", "-D", "--defined-only", "-j", LIBRARY).stdout.split()), declared
        )

    def test_it_agrees_with_cuda(self):
        text = """
            import uuid
            device, text = nvmlDeviceGetHandleByIndex(1), create_string_buffer(99)
            cu.Init(0)
            ours = (
                nvmlDeviceGetName(device), nvmlDeviceGetUUID(device),
                nvmlDeviceGetPciInfo(device).busId, nvmlDeviceGetMemoryInfo(device).total,
                nvmlDeviceGetCudaComputeCapability(device), nvmlSystemGetCudaDriverVersion(),
            )
            cudas = (
                cu.DeviceGetName(text, 99, 0) or text.value.decode(),
                cu.DeviceGetUuid(text, 0) or f"GPU-{uuid.UUID(bytes=text.raw[:16])}",
                cu.DeviceGetPCIBusId(text, 99, 0) or "0000" + text.value.decode(),
                cu.DeviceTotalMem(WORD, 0), cu.DeviceComputeCapability(c_int, c_int, 0),
                cu.DriverGetVersion(c_int),
            )
            show(ours, cudas, nvmlDeviceGetCount(), nvmlDeviceGetArchitecture(device),
                 nvmlSystemGetDriverVersion(), nvmlSystemGetNVMLVersion())
        """
        ours, cudas, *rest = self.nvml(self.two, text, "CUDA_VISIBLE_DEVICES=1")
        self.assertEqual((ours, ours[:2]), (cudas, [BLACKWELL, f"GPU-{SECOND}"]))
        self.assertEqual((rest, self.said), ([2, 10, "595.45.04", "13.595.45.04"], ""))

    def test_finding_a_device(self):
        text = f"""
            import uuid
            def index(find, key):
                found = outcome(find, key)
                return -found if isinstance(found, int) else nvmlDeviceGetIndex(found)
            def by_bytes(key):
                found, value = c_void_p(), (52 | 1 << 24).to_bytes(4, "little") + b"\\2\\0\\0\\0"
                assert not raw.nvmlDeviceGetHandleByUUIDV(value + key + bytes(28), byref(found))
                return found
            show([index(nvmlDeviceGetHandleByUUID, key) for key in
                  ("GPU-{SECOND}", "MIG-{SECOND.upper()}", "{FIRST}", "GPU-0fe1", "")],
                 [index(nvmlDeviceGetHandleByPciBusId, key) for key in
                  ("00000000:00:06.0", "0000:00:05.0", "0000:3b:00.0", "x")],
                 index(nvmlDeviceGetHandleByIndex, 2), index(by_bytes, uuid.UUID("{SECOND}").bytes))
        """
        expected = [[1, 1, 0, -NOT_FOUND, -NOT_FOUND], [1, 0, -NOT_FOUND, -INVALID], -INVALID, 1]
        self.assertEqual(self.nvml(self.two, text), expected)

    def test_processes_and_their_memory(self):
        text = """
            seen = [processes(device)]
            start()
            kept, freed = cu.MemAlloc(WORD, 3 << 20), cu.MemAlloc(WORD, 64 << 20)
            hold = "from driver import *; start(); cu.MemAlloc(WORD, 1); print(flush=True); input()"
            child = subprocess.Popen([sys.executable, "-Bc", hold], stdin=-1, stdout=-1)
            child.stdout.readline()
            seen.append(processes(device))
            memory, count = nvmlDeviceGetMemoryInfo(device, nvmlMemory_v2), c_uint(1)
            short = raw.nvmlDeviceGetComputeRunningProcesses(device, byref(count), bytes(16))
            old = (c_uint64 * 5)(*[7] * 5)
            raw.nvmlDeviceGetComputeRunningProcesses(device, byref(count), old)
            child.communicate(b"\\n")
            cu.MemFree(freed)
            show(os.getpid(), child.pid, *seen, processes(device), [memory.used, memory.free],
                 short, [old[1], old[3], old[4]],
                 nvmlSystemGetProcessName(os.getpid()) == sys.executable,
                 processes(nvmlDeviceGetHandleByIndex(1)),
                 nvmlDeviceGetGraphicsRunningProcesses(device))
        """
        own, child, *found = self.nvml(self.two, text, "CUDA_VISIBLE_DEVICES=0")
        self.assertEqual(found, [
            [], [[own, 67 * MIB], [child, MIB]], [[own, 3 * MIB]], [68 * MIB, (4864 - 68) * MIB],
            TOO_SMALL, [67 * MIB, MIB, 7], True, [], [],
        ])  # fmt: skip

    def test_it_takes_no_channel(self):
        text = f"""
            before = nvmlDeviceGetName(device), processes(device)
            start()
            other = subprocess.run([sys.executable, "-Bc", "from driver import *; start()"])
            listed = json.loads(subprocess.check_output(["{SMI}", "--json"]))
            show(*before, other.returncode, nvmlDeviceGetName(device), listed["name"])
        """
        found = self.nvml(self.routes.local("--channels", "1"), text)
        self.assertEqual(found, [A100, [], 1, A100, A100])
        self.assertIn("every channel is in use", self.said)

    def test_what_a_slice_lacks_is_refused_in_silence(self):
        text = """
            show(*(outcome(function, device, *args) for function, *args in (
                (nvmlDeviceGetUtilizationRates,), (nvmlDeviceGetTemperature, 0),
                (nvmlDeviceGetPowerUsage,), (nvmlDeviceGetSerial,), (nvmlDeviceGetMigMode,),
                (nvmlDeviceSetMigMode, 0), (nvmlDeviceGetNvLinkState, 0),
            )), nvmlDeviceGetFieldValues(device, [NVML_FI_DEV_POWER_INSTANT])[0].nvmlReturn)
        """
        self.assertEqual((self.nvml(self.one, text), self.said), ([NOT_SUPPORTED] * 8, ""))

    def test_bad_calls(self):
        text = """
            text, device = create_string_buffer(b"x" * 99), c_void_p()
            early = raw.nvmlDeviceGetCount_v2(text), raw.nvmlDeviceGetName(device, text, 99)
            raw.nvmlInit_v2(), raw.nvmlInit_v2(), raw.nvmlShutdown()
            raw.nvmlDeviceGetHandleByIndex_v2(0, byref(device))
            handles = [raw.nvmlDeviceGetName(c_void_p(bad), text, 99)
                       for bad in (0, 8, device.value + 1)]
            nulls = [raw["nvmlDeviceGet" + name](device, None, None) for name in (
                "Name", "UUID", "Index", "PciInfo_v3", "PciInfoExt", "MemoryInfo", "MemoryInfo_v2",
                "CudaComputeCapability", "Architecture", "ComputeRunningProcesses_v3",
                "RunningProcessDetailList")]
            short = raw.nvmlDeviceGetUUID(device, text, 40), raw.nvmlDeviceGetUUID(device, text, 41)
            version = raw.nvmlDeviceGetMemoryInfo_v2(device, text)
            raw.nvmlDeviceGetPciInfo_v2(device, text)
            raw.nvmlShutdown()
            show(early, handles, set(nulls) == {2}, short, version, text.raw[36:40].decode(),
                 raw.nvmlDeviceGetName(device, text, 99))
        """
        self.assertEqual(self.nvml(self.one, text, start=""), [
            [UNINITIALIZED] * 2, [INVALID] * 3, True, [TOO_SMALL, 0], VERSION, FIRST[-4:],
            UNINITIALIZED,
        ])  # fmt: skip

    def test_the_oldest_init_declines_where_counting_would_go_wrong(self):
        text = "show(raw.nvmlInit(), raw.nvmlInit_v2())"
        for route, choices, result in (
            (self.one, (None, "0,1", "", f"GPU-{FIRST}", "MIG-0"), 0),
            (self.two, (None, "1", "1,0", f"GPU-{SECOND[:5]}"), 0),
            (self.two, (SECOND, f"0,{SECOND}", f"GPU-{SECOND.upper()}"), NOT_SUPPORTED),
        ):
            for choice in choices:
                env = [f"CUDA_VISIBLE_DEVICES={choice}"] * (choice is not None)
                self.assertEqual(self.nvml(route, text, *env, start=""), [result, 0], choice)
                self.assertEqual("set CUDA_VISIBLE_DEVICES" in self.said, bool(result))

    def test_an_older_host_and_an_unplugged_slice(self):
        text = """
            def look():
                return [outcome(nvmlDeviceGetName, device), outcome(nvmlSystemGetDriverVersion),
                        outcome(nvmlDeviceGetCudaComputeCapability, device),
                        outcome(nvmlDeviceGetMemoryInfo, device), outcome(processes, device)]
            look()
            os.chdir(os.path.dirname(os.environ["MIG_LOCAL_SOCKET"]))
            for name in ("model", "memory_mib", "compute_capability", "driver_version"):
                os.unlink(name)
            older = look()
            os.unlink("slice"), os.unlink("processes")
            show(older, look())
        """
        older, gone = self.nvml(self.one, text)
        self.assertEqual(older, ["NVIDIA MIG 1g.5gb", *[NOT_SUPPORTED] * 3, []])
        self.assertEqual(gone, [LOST, NOT_SUPPORTED, LOST, LOST, LOST])

    def test_the_trace(self):
        self.nvml(self.one, "show(outcome(nvmlDeviceGetPowerUsage, device))", "MIG_TRACE=1")
        for line in ("nvmlInitWithFlags = NVML_SUCCESS", "PowerUsage = NVML_ERROR_NOT_SUPPORTED"):
            self.assertRegex(self.said, rf"libnvidia-ml \(mig-mdev\): \[\d+\] \w*{line}")


class Smi(twoslices.Case):
    def while_holding(self, name, *options):
        """mig-smi's output while a process of that name has 5 MiB of the second slice."""
        hold = f"""
            import subprocess
            start()
            cu.MemAlloc(WORD, 5 << 20)
            print(os.getpid(), flush=True)
            subprocess.run({[str(SMI), *options]})
        """
        *_, python, flag, _, source = script(hold)
        rename = f"""os.execve({python!r}, [{name!r}, {flag!r}, "-c", {source!r}], os.environ)"""
        env = "env", "CUDA_VISIBLE_DEVICES=1"
        pid, _, output = run(*self.two, *env, *script(rename)).stdout.partition("\n")
        return int(pid), output

    def test_json(self):
        pid, output = self.while_holding(b'caf\xc3\xa9 "\\\n\x1b\xff\xed\xa0\x80', "--json")
        first, second = map(json.loads, output.splitlines())
        self.assertEqual((first["slice"], first["processes"]), (FIRST, []))
        name = 'café "\\\n\x1b' + "\ufffd" * 4
        self.assertEqual(second, {
            "index": 1, "name": BLACKWELL, "uuid": f"GPU-{SECOND}", "slice": SECOND,
            "profile": "2g.48gb", "state": "ready", "pci": "0000:00:06.0",
            "compute_capability": "12.0", "sms": 94, "memory_total_bytes": 48512 * MIB,
            "memory_used_bytes": 5 * MIB, "memory_free_bytes": 48507 * MIB,
            "driver_version": "595.45.04", "cuda_version": "13.2", "channels": 32,
            "processes": [{"pid": pid, "name": name, "memory_used_bytes": 5 * MIB}],
        })  # fmt: skip
        page = (TOP / "Documentation/man/mig-smi.rst").read_text()
        wanted = {*second, *re.findall(r"--\w+", run(SMI, "--help").stdout)}
        self.assertEqual(wanted - set(re.findall(r"[\w-]+", page)), set())

    def test_the_table(self):
        pid, output = self.while_holding(b"a\x1b[2J")
        rows = [re.split("  +", line.strip()) for line in output.splitlines() if line]
        self.assertEqual(rows[0], ["Driver 595.45.04, CUDA 13.2"])
        self.assertEqual(rows[2:], [
            ["0", A100, "ready", "8.0", "14", "0 MiB", "4864 MiB", "0/32", f"GPU-{FIRST}"],
            ["1", BLACKWELL, "ready", "12.0", "94", "5 MiB", "48512 MiB", "1/32", f"GPU-{SECOND}"],
            ["GPU", "PID", "USED", "PROCESS"],
            ["1", str(pid), "5 MiB", "a\ufffd[2J"],
        ])  # fmt: skip

    def test_choosing_a_slice(self):
        for name in ("1", "MIG-0fe19", SECOND.upper(), "0000:00:06.0"):
            output = run(*self.two, SMI, "-L", "-i", name).stdout
            self.assertEqual(output, f"GPU 1: {BLACKWELL} (UUID: GPU-{SECOND})\n")

    def test_bad_input(self):
        for options, words in (
            (["--id", "2"], "names none"),
            (["--id", ""], "names none"),
            (["--id", "0fe1"], "names several"),
            (["--json", "-L"], "not both"),
            (["gpus"], "gpus is not an option"),
            (["--query-gpu=name"], "usage"),
        ):
            done = run(*self.two, SMI, *options, status=2)
            self.assertEqual((done.stdout, words in done.stderr), ("", True), done.stderr)

    def test_what_an_older_host_and_driver_do_not_say_is_null(self):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        smi = "env", f"MIG_LOCAL_SOCKET={directory}/socket", SMI
        self.assertIn("unplugged", run(*smi, status=1).stderr)
        (directory / "slice").write_text(FIRST + "\n")
        (directory / "profile").write_text("1g.5gb\n")
        known = {k for k, v in json.loads(run(*smi, "--json").stdout).items() if v is not None}
        self.assertEqual(known, {"index", "name", "uuid", "slice", "profile"})
        self.assertRegex(run(*smi).stdout, r"NVIDIA MIG 1g.5gb( +-){6}  GPU-")

    def test_they_need_only_the_c_library(self):
        for path in (SMI, LIBRARY):
            needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", path).stdout)
            self.assertIn("libc.so.6", needed)
            self.assertEqual([n for n in needed if not re.match(r"lib(c|pthread|dl)\.|ld-", n)], [])

# SPDX-License-Identifier: GPL-2.0
"""What CUDA says that the device is, and how CUDA_VISIBLE_DEVICES chooses it."""

import json
import struct
import uuid

import programs
import twoslices
from byhand import ByHand
from common import run
from scripts import script
from twoslices import FIRST, SECOND

ATTRIBUTE, BY_BUS_ID, BUS_ID, UUID = 13, 15, 18, 19
INVALID_VALUE, INVALID_DEVICE = 1, 101
# PCI bus, device and domain, the board's group, NUMA node, host NUMA node, subsystem.
PLACE = 33, 34, 50, 85, 131, 134, 140
IDENTITY = f"""
    import uuid
    cu.Init(0)
    text = create_string_buffer(16)
    uuids = [get(text, 0) or str(uuid.UUID(bytes=text.raw))
             for get in (cu.DeviceGetUuid_, cu.DeviceGetUuid)]
    cu.DeviceGetPCIBusId(text, 16, 0)
    show(*uuids, text.value.decode(), [cu.DeviceGetAttribute(c_int, n, 0) for n in {PLACE}])
"""
# Each choice is made in a child, which prints its slice's SMs or its error.
CHOOSE = """
    for choice in sys.argv[1:]:
        if not os.fork():
            os.environ["CUDA_VISIBLE_DEVICES"] = choice
            os.dup2(1, 2)
            try:
                print(cu.Init(0) or cu.DeviceGetAttribute(c_int, 16, 0), end="\\0", flush=True)
            except CudaError as error:
                print(error, end="\\0", flush=True)
            os._exit(0)
        os.wait()
"""


def on_the_host(routes):
    return json.loads(routes.direct(*twoslices.showing(IDENTITY)).stdout)


class Identity(twoslices.Case):
    def test_the_uuid_is_the_slices_and_the_address_the_guests(self):
        place = [0, 6, 0, 0, -1, -1, 0]
        found = self.value(self.two, IDENTITY, "CUDA_VISIBLE_DEVICES=1")
        self.assertEqual(found, [SECOND, SECOND, "0000:00:06.0", place])

    def test_without_an_option_mig_local_gives_the_instances_uuid(self):
        chosen = f"CUDA_VISIBLE_DEVICES={self.routes.instance.uuid}"
        for options in ((), ("--instance", self.routes.instance.uuid[:12])):
            found = self.value(self.routes.local(*options), IDENTITY, chosen)
            self.assertEqual(found[0], chosen[-36:])

    def test_only_the_guests_address_finds_the_device(self):
        hosts = on_the_host(self.routes)[2].encode()
        own = b"0000:00:05.0", b"00000000:00:05.0", b"00:05.0", b"0:0:5"
        others = hosts, b"0000:01:00.0", b"0000:00:05.1", b"nonsense", None
        text = f"""
            cu.Init(0)
            for address in {own + others}:
                attempt(cu.DeviceGetByPCIBusId, c_int, address)
        """
        self.assertEqual(
            run(*self.one, *script(text)).stdout.split(),
            ["ok"] * 4 + ["INVALID_DEVICE"] * 3 + ["INVALID_VALUE"] * 2,
        )

    def test_asking_again_sends_no_message(self):
        text = """
            cu.Init(0)
            text = create_string_buffer(99)
            def ask():
                found = [library.cuDeviceGetAttribute(text, n, 0) or text.raw[:4].hex()
                         for n in range(140)]
                for get, *rest in ((cu.DeviceGetName, 99), (cu.DeviceGetPCIBusId, 99),
                                   (cu.DeviceGetUuid,), (cu.DeviceTotalMem,)):
                    found.append(get(text, *rest, 0) or text.raw[:8].hex())
                return found
            first = ask()
            print("again", file=sys.stderr, flush=True)
            show(first, ask(), library.cuDeviceGetAttribute(text, 10, 1))
        """
        first, second, other = self.value(self.one, text, "MIG_TRACE=2")
        self.assertEqual((second, other), (first, INVALID_DEVICE))
        counts = [part.count("] message ") for part in self.said.split("again\n")]
        self.assertGreater(counts[0], 140)
        self.assertEqual(counts[1], 1)

    def test_the_simulated_rtx_pro_6000(self):
        # Threads, blocks and shared memory of an SM, a block's most, the bus and the L2 cache.
        text = "cu.Init(0); show(*(cu.DeviceGetAttribute(c_int, n, 0) for n in {}))"
        found = self.value(
            self.two, text.format((39, 106, 81, 97, 37, 38)), "CUDA_VISIBLE_DEVICES=1"
        )
        self.assertEqual(found, [1536, 24, 100 << 10, 99 << 10, 256, 64 << 20])


class Choosing(twoslices.Case):
    def outcomes(self, *choices):
        printed = run(*self.two, *script(CHOOSE), *choices).stdout
        return dict(zip(choices, printed.split("\0"), strict=False))

    def test_each_way_to_name_one_slice(self):
        forms = [prefix + SECOND for prefix in ("MIG-", "GPU-", "", "mig-", "gpu-")]
        forms += [SECOND.upper(), f"GPU-{SECOND.upper()}", "GPU-0fe19", "0fe19", SECOND[:13]]
        forms += [uuid.UUID(SECOND).hex, "1", " 1", "+1", "1gpu", "1,", "1,-1,0", "1,7,0", "1,x,1"]
        self.assertEqual(self.outcomes(*forms), dict.fromkeys(forms, "94"))
        forms = "0", FIRST, f"MIG-{FIRST[:8]}", f"{FIRST},2"
        self.assertEqual(self.outcomes(*forms), dict.fromkeys(forms, "14"))

    def test_hiding_them_all_needs_no_explanation(self):
        forms = "", "-1", "-1,0", ",0"
        self.assertEqual(self.outcomes(*forms), dict.fromkeys(forms, "NO_DEVICE"))

    def test_a_mistake_is_explained(self):
        none = (
            "2",
            "2,0",
            "none",
            "GPU-",
            "MIG-",
            "0fe2",
            "GPU-1",
            FIRST + "0",
            "9" * 30,
            "1" * 5000,
        )
        expected = dict.fromkeys(none, "names none of .*\nNO_DEVICE")
        expected["1" * 5000] = "=111.*\nNO_DEVICE"
        expected |= dict.fromkeys(("GPU-0fe1", "0f"), "fits several .*\nNO_DEVICE")
        expected |= dict.fromkeys(("0,0", "0,1,0", f"1,{SECOND}"), "twice.*\nINVALID_DEVICE")
        for choice, outcome in self.outcomes(*expected).items():
            self.assertRegex(outcome, f"^libcuda .*{expected[choice]}$", choice)

    def test_several_slices_are_devices_in_the_order_of_the_list(self):
        text = "cu.Init(0); show(*(cu.DeviceGetAttribute(c_int, 16, n) for n in range({})))"
        text = text.format("cu.DeviceGetCount(c_int)")
        self.assertEqual((self.value(self.two, text), self.said), ([14, 94], ""))
        expected = {"0,1": [14, 94], "1,0": [94, 14], f"GPU-{SECOND},MIG-{FIRST},5": [94, 14]}
        for choice, sms in expected.items():
            self.assertEqual(self.value(self.two, text, f"CUDA_VISIBLE_DEVICES={choice}"), sms)

    def test_mig_locals_options_are_checked(self):
        for options, words in ((["--slice", "0fe1"], "a UUID"), (["--another"], "only in")):
            self.assertIn(words, run(programs.LOCAL, *options, "--", "true", status=2).stderr)


class AnyGuest(ByHand):
    """The worker's own answers, which are all that an older or a hostile guest has."""

    def setUp(self):
        super().setUp()
        self.gpu, self.instance, self.address, self.place = on_the_host(self.routes)
        self.connect()

    def test_neither_uuid_is_the_gpus(self):
        self.assertNotEqual(self.gpu, self.instance)
        for of_instance in (0, 1):
            found = uuid.UUID(bytes=self.call(UUID, 0, of_instance).data)
            self.assertEqual(str(found), self.instance)

    def test_the_address_is_the_same_on_every_host(self):
        self.assertEqual(self.call(BUS_ID, 0).data, b"0000:01:00.0\0")
        self.assertNotEqual(self.address, "0000:01:00.0")
        words = [self.first_result(ATTRIBUTE, 0, number, 0) for number in PLACE]
        place = [struct.unpack("ii", struct.pack("Q", word))[0] for word in words]
        self.assertEqual(place, [1, 0, 0, 0, -1, -1, 0])
        self.assertEqual([a != b for a, b in zip(place, self.place, strict=True)].count(True), 3)

    def test_the_hosts_address_cannot_be_guessed(self):
        guesses = [f"0000:{bus:02X}:00.0" for bus in range(256)]
        self.assertIn(self.address, guesses)
        results = {g: self.call(BY_BUS_ID, 0, 0, payload=g.encode()).result for g in guesses}
        self.assertEqual(results, dict.fromkeys(guesses, INVALID_DEVICE) | {"0000:01:00.0": 0})
        self.assertEqual(self.call(BY_BUS_ID, 0, 0, payload=b"x").result, INVALID_VALUE)

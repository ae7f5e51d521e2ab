# SPDX-License-Identifier: GPL-2.0
"""Shows the emulator's fault for which boot.py repeats a round.

usage: MIG_VM_ICOUNT=1 tools/testing/vm/host -- python3 tools/testing/bench/stray_interrupt.py

KVM injects one interrupt into a guest of a few instructions, with no device and no kernel. The
handler spins with interrupts off. On a real CPU it is entered once. QEMU's emulation of VMRUN
leaves the vector pending, and delivers it again if the instruction clock makes it pause before
the guest next exits.
"""

import ctypes
import mmap
import os
import struct
from contextlib import ExitStack
from fcntl import ioctl

CREATE_VM, CREATE_VCPU, CREATE_IRQCHIP, SET_MEMORY, RUN = 0xAE01, 0xAE41, 0xAE60, 0x4020AE46, 0xAE80
GET_LAPIC, SET_LAPIC, APIC_ENABLE, APIC_REQUESTS = 0x8400AE8E, 0x4400AE8F, 0xF1, 0x200
GET_REGS, SET_REGS, GET_SREGS, SET_SREGS = 0x8090AE81, 0x4090AE82, 0x8138AE83, 0x4138AE84
VECTOR, MAIN, HANDLER, SIZE, TRIALS = 0x20, 0x600, 0x700, 0x2000, 20
CODE = {
    4 * VECTOR: struct.pack("HH", HANDLER, 0),
    # push ax; sti; nop; out 0x10, al; jmp $
    MAIN: bytes.fromhex("50 fb 90 e610 ebfe"),
    # inc bx; cmp bx, 1; jne 2f; mov ecx, 1 << 23; 1: dec ecx; jnz 1b; 2: out 0x10, al
    HANDLER: bytes.fromhex("43 83fb01 750a 66b900008000 6649 75fc e610"),
}


def entries_to_the_handler(kvm):
    memory = mmap.mmap(-1, SIZE)
    for address, code in CODE.items():
        memory[address : address + len(code)] = code
    with ExitStack() as stack:
        stack.callback(os.close, vm := ioctl(kvm, CREATE_VM, 0))
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        ioctl(vm, SET_MEMORY, struct.pack("IIQQQ", 0, 0, 0, SIZE, start))
        ioctl(vm, CREATE_IRQCHIP, 0)
        stack.callback(os.close, cpu := ioctl(vm, CREATE_VCPU, 0))
        segments = bytearray(ioctl(cpu, GET_SREGS, bytes(312)))
        struct.pack_into("QIH", segments, 0, 0, 0xFFFF, 0)
        ioctl(cpu, SET_SREGS, segments)
        apic = bytearray(ioctl(cpu, GET_LAPIC, bytes(1024)))
        apic[APIC_ENABLE] = apic[APIC_REQUESTS + VECTOR // 2] = 1
        for _ in range(TRIALS):
            ioctl(cpu, SET_REGS, struct.pack("48xQ72xQQ", SIZE, MAIN, 2))
            ioctl(cpu, RUN, 0)
            ioctl(cpu, SET_LAPIC, bytes(apic))
            ioctl(cpu, RUN, 0)
            yield struct.unpack_from("8xQ", ioctl(cpu, GET_REGS, bytes(144)))[0]


if __name__ == "__main__":
    with open("/dev/kvm", "r+b", 0) as device:
        counts = list(entries_to_the_handler(device))
    print(f"entries to the handler for one interrupt, in {TRIALS} trials: {counts}")

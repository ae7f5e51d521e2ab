# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What booting the test host and booting a guest have in common.

# A panic ends the VM. The rest skips probes and checks that are slow, and mean
# nothing, under emulation.
KERNEL_ARGS='console=ttyS0 loglevel=5 panic=-1 reboot=t no_timer_check tsc=reliable'
KERNEL_ARGS+=' mitigations=off cryptomgr.notests i8042.nokbd i8042.noaux rcupdate.rcu_expedited=1'
# kmemleak and allocation traces slow the debug kernel down, so a run asks for
# them with MIG_VM_KERNEL_ARGS=kmemleak=on.
[[ ${MIG_VM_KERNEL_ARGS:-} == *kmemleak=on* ]] || KERNEL_ARGS+=' kmemleak=off stack_depot_disable=on'
KERNEL_ARGS+=" kunit.enable=1 ${MIG_VM_KERNEL_ARGS:-}"

line=stdio
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# bare_qemu_command KERNEL ROLE SHARE: sets $vmm, with no device at all.
bare_qemu_command() {
	local qemu=$CACHE/qemu/usr

	# shellcheck disable=SC2054
	vmm=(
		env LD_LIBRARY_PATH="$qemu/lib/x86_64-linux-gnu:$CACHE/qemu/lib/x86_64-linux-gnu"
		"$qemu/bin/qemu-system-x86_64"
		-L "$qemu/share/qemu" -L "$qemu/share/seabios"
		-M q35,sata=off,smbus=off,smm=off -nodefaults -display none -no-reboot
		-kernel "$BUILD/vm/$1/vmlinux" -initrd "$BUILD/vm/$1/$2.cpio"
		-append "$KERNEL_ARGS role=$2 share=$3"
	)
}

# qemu_command KERNEL ROLE: sets $vmm, to which the caller adds CPUs, memory and devices.
qemu_command() {
	bare_qemu_command "$1" "$2" 9p
	# shellcheck disable=SC2054
	vmm+=(
		-serial "file:$logs/console"
		-virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap
		-chardev stdio,id=relay,signal=off
		-device virtio-serial-pci,max_ports=2 -device virtserialport,chardev=relay
	)
}

# boot CMD...: runs CMD in the VM that $vmm starts, and exits with its status,
# or with 125 if the VM failed or its kernel complained.
boot() {
	local status=0

	"$BUILD/testing/relay" outside "$logs/vmm" "$line" $# "$@" "${vmm[@]}" <&0 &
	wait $! || status=$?
	if grep -Es -m1 -B5 -A80 'WARNING: |BUG: |UBSAN: |Oops|Call Trace:' "$logs/console" >&2; then
		say "${0##*/}: the kernel complained"
		status=125
	elif [[ $status == 125 || ${MIG_VM_LOG:-} ]]; then
		tail -n 200 "$logs"/{vmm,console} >&2 || true
	fi
	exit "$status"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the shell in the Debian system. The test puts the small guest in /mnt.

GUEST_CPUS=1-2

start_cpus() {
	chcpu --enable "$GUEST_CPUS"
}

# await CMD...
await() {
	local deadline=$((SECONDS + 150))

	until "$@" &>/dev/null; do
		((SECONDS < deadline)) || return
		sleep 0.5
	done
}

simulate() {
	echo 'MIGD_OPTIONS="--simulate a100-40gb"' >/etc/default/mig-mdev
	systemctl restart migd && test -d /sys/class/mdev_bus/0000:00:10.0
}

new_console() {
	rm -f /tmp/guest.{in,out,log}
	mkfifo -m 666 /tmp/guest.{in,out}
	(cat <>/tmp/guest.out >/tmp/guest.log &)
}

# guest_says PATTERN
guest_says() {
	await grep -q "$1" /tmp/guest.log || { cat /tmp/guest.log && false; }
}

# in_guest COMMAND
in_guest() {
	guest_says '@@ 0 @@' && echo "$1" >/tmp/guest.in
}

# qemu SLICE ARGUMENT...
qemu() {
	new_console
	taskset -c "$GUEST_CPUS" \
		qemu-system-x86_64 -accel kvm -cpu host -M q35 -m 384 -nodefaults -display none -no-reboot \
		-serial pipe:/tmp/guest -device "vfio-pci,sysfsdev=/sys/bus/mdev/devices/$1" \
		-daemonize "${@:2}"
}

start_guest() {
	qemu "$1" -kernel /mnt/vmlinux -initrd /mnt/initramfs -append 'console=ttyS0 quiet no_timer_check'
}

has_no_lease() {
	[[ -z $(migctl leases --json) ]]
}

stop_guest() {
	pkill qemu-system && await has_no_lease
}

# main_job SLICE
main_job() {
	start_guest "$1" && in_guest matmul && guest_says ^correct && stop_guest
}

still_computing() {
	local rounds

	rounds=$(grep -c ^round /tmp/guest.log)
	guest_says "^round $((rounds + 10))"
}

# has_workers COUNT: those that are confined already.
has_workers() {
	(($(pgrep -cx mig-worker) - $(pgrep -cx -u 0 mig-worker) == $1))
}

# Installs the guest's packages on the second disk, and boots that with the slice $1.
debian_guest() {
	mount /dev/vdb /srv && cp /mnt/1/mig-guest*.deb /srv/root &&
		cp /mnt/{matmul,any-libc,kernels.ptx} /srv/usr/local/bin || return
	cat >/srv/root/init <<-'EOF'
		#!/bin/sh
		cat /sys/bus/pci/devices/*/modalias | xargs -n1 modprobe -R 2>/dev/null | grep mig | xargs modprobe
		setpriv --reuid 65534 /usr/local/bin/matmul
		cd /usr/local/bin && setpriv --reuid 65534 mig-run ./any-libc kernels.ptx 13
		mig-smi | sed 's/^/mig-smi: /'
		sleep 600
	EOF
	chmod +x /srv/root/init
	unshare -m sh -c 'mount --rbind /dev /srv/dev && mount --rbind /proc /srv/proc &&
		mount --bind /mnt /srv/mnt &&
		chroot /srv sh -c "dpkg -i /root/*.deb"' && umount /srv || return
	qemu "$1" -kernel /vmlinuz -initrd /initrd.img -drive file=/dev/vdb,format=raw,if=virtio \
		-append 'console=ttyS0 quiet no_timer_check root=/dev/vda fsck.mode=skip init=/root/init'
}

libvirt_guest() {
	new_console
	# libvirt gives the console's pipes to its own user.
	sysctl -q fs.protected_fifos=0
	cp /mnt/{vmlinux,initramfs} /var/lib/libvirt/images
	virsh create /dev/stdin <<-EOF
		<domain type='kvm'>
		  <name>guest</name>
		  <memory unit='MiB'>256</memory>
		  <vcpu cpuset='$GUEST_CPUS'>1</vcpu>
		  <cpu mode='host-passthrough'/>
		  <features><acpi/></features>
		  <os>
		    <type machine='q35'>hvm</type>
		    <kernel>/var/lib/libvirt/images/vmlinux</kernel>
		    <initrd>/var/lib/libvirt/images/initramfs</initrd>
		    <cmdline>console=ttyS0 quiet no_timer_check</cmdline>
		  </os>
		  <devices>
		    <serial type='pipe'><source path='/tmp/guest'/></serial>
		    <controller type='usb' model='none'/>
		    <memballoon model='none'/>
		    $(</mnt/hostdev.xml)
		  </devices>
		</domain>
	EOF
}

# A user who can log in to this system over ssh, and a plain Python program. That loads NVIDIA's
# Runtime by its path, and prints whose it got and whether PyTorch would be steered from cuDNN.
add_tenant() {
	cat >/usr/local/bin/whose <<-'EOF'
		#!/usr/bin/python3 -S
		import ctypes, os
		ctypes.CDLL("/mnt/libcudart.so.12")
		ours = "mig-mdev/guest/libcudart" in open("/proc/self/maps").read()
		print("ours" if ours else "theirs", os.getenv("TORCH_CUDNN_SDPA_DEPRIORITIZED", "-"))
	EOF
	chmod +x /usr/local/bin/whose
	useradd -m -s /bin/bash tenant && touch ~tenant/.hushlogin && mkdir -p ~tenant/.ssh &&
		ssh-keygen -q -t ed25519 -N '' -f /root/key && cp /root/key.pub ~tenant/.ssh/authorized_keys
}

ssh_to_tenant() {
	ssh -T -i /root/key -o StrictHostKeyChecking=no -o LogLevel=error tenant@127.0.0.1 "$@"
}

# Each of these runs that program in one of the ways that a process can start.
by_service() {
	systemd-run -q --wait --pipe -p User=tenant /usr/local/bin/whose </dev/null | cat
}

by_ssh_command() {
	ssh_to_tenant whose
}

by_ssh_login() {
	echo whose | ssh_to_tenant
}

by_su() {
	env -i su tenant -c /usr/local/bin/whose
}

by_login_shell() {
	env -i sh -lc /usr/local/bin/whose
}

by_cron() {
	rm -f /tmp/cron.out
	echo '* * * * * tenant /usr/local/bin/whose >/tmp/cron.out 2>&1' >/etc/cron.d/whose
	await test -s /tmp/cron.out && cat /tmp/cron.out && rm /etc/cron.d/whose
}

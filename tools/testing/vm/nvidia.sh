# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# NVIDIA's libraries and open headers, for fetch. They are unpacked and never installed.

COMPAT_PACKAGE=cuda-compat-impl-595.45.04-h676940d_0
COMPAT_SHA256=501d1ba0dff19f595f5f5de5d7683b0741aa2e33097310bb53043d7ba0f0b549

fetch_nvidia-550() {
	need_lists trixie
	unpack trixie "$1/package" {libcuda1,libnvidia-{ml1,ptxjitcompiler1,nvvm4}}/trixie
	mv "$1"/package/usr/lib/x86_64-linux-gnu/nvidia/current/* "$1"
	rm -r "$1/package"
}

# NVIDIA's forward-compatibility package, which has libcuda for CUDA 13 and no NVML.
fetch_nvidia-595() {
	local channel=${CONDA_FORGE_MIRROR:-https://conda.anaconda.org/conda-forge}

	say "Unpacking into $1: $COMPAT_PACKAGE from conda-forge"
	mkdir "$1/package"
	quietly /usr/lib/apt/apt-helper -o APT::Sandbox::User=root download-file \
		"$channel/linux-64/$COMPAT_PACKAGE.conda" "$1/package/zip" "SHA256:$COMPAT_SHA256"
	/usr/bin/python3 -m zipfile -e "$1/package/zip" "$1/package"
	tar -C "$1" --strip-components=1 --exclude='*debugger*' \
		-xf "$1/package/pkg-$COMPAT_PACKAGE.tar.zst" cuda-compat
	rm -r "$1/package"
}

# The binary package lacks the headers of the driver's controls, so this takes its source.
fetch_nvidia-headers() {
	need_lists trixie
	say "Unpacking into $1: the headers in the source of nvidia-open-kernel-source"
	mkdir "$1/package"
	(cd "$1/package" &&
		quietly private_apt trixie get source --download-only nvidia-open-kernel-source)
	tar -C "$1/package" --strip-components=1 -xf "$1"/package/*.orig.tar.xz
	cp -r "$1"/package/src/{common/sdk/nvidia/inc,nvidia/arch/nvalloc/unix/include}/* "$1"
	cp "$1"/package/kernel-open/{nvidia-uvm/uvm_{ioctl,types}.h,common/inc/{nv_uvm_types,nvgputypes,nvCpuUuid,nv-ioctl-numa}.h} "$1"
	rm -r "$1/package"
}

# cuDNN, cuFFT, cuSOLVER, cuRAND and NCCL with their headers: too large for "make test".
fetch_nvidia-libraries() {
	say "Unpacking into $1: the wheels of tools/testing/requirements/libraries.pip"
	quietly /usr/bin/python3 -m venv "$1/venv"
	quietly "$1/venv/bin/pip" install --no-deps --target "$1/packages" \
		-r "$TOP/tools/testing/requirements/libraries.pip"
	mv "$1"/packages/nvidia/* "$1"
	rm -r "$1/venv" "$1/packages"
}

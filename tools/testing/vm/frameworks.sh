# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The programs that tenants run, for fetch. Each is installed as a user would have it, with
# NVIDIA's libraries in place.

# Debian has no installer for conda's packages, and PyPI has the conda project's library.
fetch_rattler() {
	quietly /usr/bin/python3 -m venv "$1"
	quietly "$1/bin/pip" install py-rattler==0.28.0
}

# from_conda DIR CUDA PACKAGE...: the solver is told which CUDA the driver has, as there is none.
from_conda() {
	local rattler

	say "Installing into $1, from conda-forge: ${*:3}"
	rattler=$("$0" rattler)
	CONDA_OVERRIDE_CUDA=$2 quietly "$rattler/bin/python" "$VM_DIR/conda.py" "$1" "$rattler/cache" \
		"${@:3}"
}

# The one build of PyTorch that carries PTX, which is all that the simulator can run. It is 10 GB.
fetch_torch() {
	from_conda "$1" 12.9 'pytorch ==2.10.0 cuda129*' python=3.13 pip
	quietly "$1/bin/python" -m pip install transformers==5.3.0 expecttest==0.3.0 gguf==0.19.0
	# A guest cannot write here, and would compile these at each start.
	quietly "$1/bin/python" -m compileall -q "$1"/lib/python3.13/site-packages/{sympy,mpmath,networkx}
}

# For PYTHONPATH, with the PyTorch above.
fetch_torchvision() {
	quietly "$("$0" torch)/bin/python" -m pip install --no-deps --target "$1" \
		torchvision==0.25.0 pillow==12.1.0
}

fetch_torch-pypi() {
	say "Installing into $1, from PyPI: the newest torch and torchvision, with NVIDIA's wheels"
	quietly /usr/bin/python3 -m venv "$1"
	quietly "$1/bin/pip" install torch torchvision transformers nvitop
}

# beside_torch DIR LIST: a Python that shares the PyTorch with PTX, and its NVIDIA libraries.
beside_torch() {
	say "Installing into $1, from PyPI: the packages in $2"
	quietly "$("$0" torch)/bin/python" -B -m venv --system-site-packages --without-pip "$1"
	quietly "$1/bin/python" -B -m pip install --no-cache-dir --no-deps --ignore-installed -r "$2"
}

fetch_programs() {
	beside_torch "$1" "$TOP/tools/testing/requirements/programs.pip"
}

fetch_vllm() {
	beside_torch "$1" "$TOP/tools/testing/requirements/vllm.pip"
}

# PyPI has only its source.
fetch_pycuda() {
	from_conda "$1" 12.9 pycuda=2025.1.2 python=3.13
}

# For PYTHONPATH. Unlike the later one in programs.pip, it carries PTX.
fetch_onnxruntime-ptx() {
	quietly "$("$0" torch)/bin/python" -B -m pip install --no-cache-dir --no-deps --target "$1" \
		onnxruntime-gpu==1.23.2
}

fetch_ffmpeg() {
	need_lists bookworm
	unpack_with_needs "$1" bookworm ffmpeg
}

fetch_nvcc-12() {
	from_conda "$1" 12.9 cuda-nvcc=12.9 libcublas-dev
}

fetch_nvcc-13() {
	from_conda "$1" 13.2 cuda-nvcc=13.2
}

fetch_llama() {
	from_conda "$1" 12.9 'llama.cpp ==7880 cuda129*'
}

fetch_distilgpt2() {
	say "Downloading into $1: distilbert/distilgpt2 from Hugging Face"
	quietly "$("$0" torch)/bin/hf" download --local-dir "$1" distilbert/distilgpt2 \
		{config,generation_config,tokenizer,tokenizer_config,vocab}.json merges.txt model.safetensors
}

# SPDX-License-Identifier: MIT
PYTHON3 ?= /usr/bin/python3
GENERATOR := $(wildcard tools/mig/forward/gen/*.py)
CUDA_SPEC := tools/mig/forward/spec/cuda.yaml tools/mig/nvidia/cuda.json
FORWARDED_FILES := api.h spec.py calls.h guest.h guest_calls.c guest.c guest.map worker.h worker.c \
	echo.c

# $(call generate,LIBRARY,FILES,SPECIFICATION AND WHAT IT READS) writes $(O)/gen/LIBRARY_FILE.
define generate
$(addprefix $(O)/gen/$(1)_,$(2)) &: $(3) $(wildcard $(basename $(firstword $(3))).lock) $(GENERATOR)
	@mkdir -p $(O)/gen
	$(PYTHON3) -B tools/mig/forward/gen/generate.py $$< $(O)/gen
endef
generated_objects = $(patsubst %,$(O)/obj/gen/%.o,$(1))

$(eval $(call generate,cuda,$(FORWARDED_FILES),$(CUDA_SPEC)))
$(eval $(call generate,nvml,api.h spec.py,tools/mig/forward/spec/nvml.yaml tools/mig/nvidia/nvml.json))
CUBLAS_SPEC := tools/mig/forward/spec/cublas.yaml tools/mig/nvidia/cublas.json $(CUDA_SPEC)
$(eval $(call generate,cublas,$(FORWARDED_FILES),$(CUBLAS_SPEC)))
$(eval $(call generate,cublaslt,$(FORWARDED_FILES),tools/mig/forward/spec/cublaslt.yaml \
	tools/mig/nvidia/cublaslt.json $(CUBLAS_SPEC)))
# The libraries that came after cuBLAS, which are all built in one way.
MATH := cudnn cufft cusolver curand
$(foreach name,$(MATH),$(eval $(call generate,$(name),$(FORWARDED_FILES), \
	tools/mig/forward/spec/$(name).yaml tools/mig/nvidia/$(name).json $(CUBLAS_SPEC))))
# Any source file may include these, and what is written with them.
GENERATED := $(patsubst %,$(O)/gen/%_api.h,cuda nvml cublas cublaslt $(MATH))

WIRE := $(call objects,tools/mig/forward/wire/*.c tools/mig/nvidia/result.c)
# A launch passes through a dozen small files at each end, which should cost no calls.
LTO := -flto=auto
$(WIRE): private EXTRA_CFLAGS += -fvisibility=hidden $(LTO)
BLAS_WIRE := $(call objects,tools/mig/forward/wire/cublas/*.c)
MATH_WIRE := $(call objects,$(MATH:%=tools/mig/forward/wire/%/*.c))
$(BLAS_WIRE) $(MATH_WIRE): private EXTRA_CFLAGS += -fvisibility=hidden
# For a library with hundreds of calls, whose generated code only moves their arguments about.
IN_BULK := -O1 -g0
$(LIBMIG): $(call objects,tools/mig/nvidia/*_path.c)

# SPDX-License-Identifier: MIT
SIM_CUDA := $(call objects,tools/mig/sim/cuda/*.c tools/mig/sim/ptx/*.c)
TOOLS += $(LIBDIR)/sim/libcuda.so.1
$(LIBDIR)/sim/libcuda.so.1: $(SIM_CUDA) \
	$(call objects,$(patsubst %,tools/mig/nvidia/%.c,batch dot logs peers result)) $(LIBMIG)
$(LIBDIR)/sim/libcuda.so.1: private LINK += -shared -pthread -lm -l:liblz4.a -l:libzstd.a \
	-Wl,-soname,libcuda.so.1,-Bsymbolic,--exclude-libs,ALL,-z,defs,-z,nodelete
$(SIM_CUDA): private EXTRA_CFLAGS += -fvisibility=hidden -ffp-contract=off
$(call objects,tools/mig/sim/ptx/*.c): private EXTRA_CFLAGS += -ftree-vectorize -fno-math-errno
$(O)/obj/tools/mig/sim/ptx/quick.o $(O)/obj/tools/mig/sim/ptx/matrix.o: \
	private EXTRA_CFLAGS += -fno-trapping-math
$(O)/obj/tools/mig/sim/ptx/float.o: private EXTRA_CFLAGS += -frounding-math

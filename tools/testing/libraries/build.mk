# SPDX-License-Identifier: GPL-2.0
# Simulations of cuDNN, cuFFT, cuSOLVER and cuRAND. They lie beside the simulated libcuda, where a
# worker finds them, but are not installed: no host should need what they compute with.
SIMULATED_DIR := tools/testing/libraries
SIMULATED_MATH := $(patsubst %,$(LIBDIR)/sim/lib%,cudnn.so.9 cufft.so.12 cusolver.so.12 curand.so.10)
SYSTEM_LIBS := /usr/lib/$(shell $(CC) -print-multiarch)

TEST_PROGRAMS += $(SIMULATED_MATH)
$(LIBDIR)/sim/libcudnn.so.9: $(call objects,$(SIMULATED_DIR)/dnn_*.c)
$(LIBDIR)/sim/libcudnn.so.9: private LINK += -ldnnl -lgomp
$(LIBDIR)/sim/libcufft.so.12: $(call objects,$(SIMULATED_DIR)/fft.c)
$(LIBDIR)/sim/libcufft.so.12: private LINK += -lfftw3 -lfftw3f
$(LIBDIR)/sim/libcusolver.so.12: $(call objects,$(SIMULATED_DIR)/solver_*.c)
$(LIBDIR)/sim/libcusolver.so.12: private LINK += $(SYSTEM_LIBS)/openblas-serial/libopenblas.so
$(LIBDIR)/sim/libcurand.so.10: $(call objects,$(SIMULATED_DIR)/random.c)
$(SIMULATED_MATH): $(LIBMIG) $(LIBDIR)/sim/libcuda.so.1 | $(LIBDIR)/sim/linked
# The older kind of search path is inherited by the libraries that it leads to.
$(SIMULATED_MATH): private LINK += -shared -lm $(LIBDIR)/sim/libcuda.so.1 \
	-Wl,-Bsymbolic,--exclude-libs,ALL,-z,defs,--disable-new-dtags '-Wl,-rpath,$$ORIGIN/linked'
$(call objects,$(SIMULATED_DIR)/*.c): \
	private EXTRA_CFLAGS += -fvisibility=hidden -Wno-missing-field-initializers

# A worker's sandbox shows what is in this folder.
$(LIBDIR)/sim/linked:
	mkdir -p $@
	ln -sft $@ $(wildcard $(addprefix $(SYSTEM_LIBS)/,openblas-serial/libopenblas.so.0 \
		libdnnl.so.2 libgomp.so.1 libOpenCL.so.1 libfftw3.so.3 libfftw3f.so.3 \
		libgfortran.so.5 libquadmath.so.0))

simulated-libraries: $(SIMULATED_MATH)
.PHONY: simulated-libraries

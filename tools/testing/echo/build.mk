# SPDX-License-Identifier: GPL-2.0
# Echoes of the host's libraries and of the sample, and a worker and a guest library for the sample.
ECHO := $(O)/testing/echo
ECHO_DIR := tools/testing/echo
ECHOES := $(ECHO)/libcuda.so.1 $(ECHO)/libsample.so.1
BLAS_ECHOES := $(ECHO)/libcublas.so.12 $(ECHO)/libcublasLt.so.12

$(eval $(call generate,sample,$(FORWARDED_FILES),$(ECHO_DIR)/sample.yaml $(ECHO_DIR)/sample.json \
	$(CUDA_SPEC)))

TEST_PROGRAMS += $(ECHOES) $(BLAS_ECHOES) $(ECHO)/mig-worker $(ECHO)/libsample-guest.so
$(call generated_objects,cuda_echo sample_echo cublas_echo cublaslt_echo): \
	private EXTRA_CFLAGS += -I$(ECHO_DIR)
$(call generated_objects,cublas_echo): private override CFLAGS += -O0 -g0
$(ECHO)/libcublas.so.12: $(call generated_objects,cublas_echo)
$(ECHO)/libcublasLt.so.12: $(call generated_objects,cublaslt_echo)
$(BLAS_ECHOES): $(call objects,$(ECHO_DIR)/echo.c) $(BLAS_WIRE)
$(ECHOES): $(ECHO)/lib%.so.1: $(O)/obj/gen/%_echo.o $(call objects,$(ECHO_DIR)/echo.c)
$(ECHOES) $(BLAS_ECHOES): private LINK += -shared -Wl,-Bsymbolic

$(O)/testing/fuzz-commands: | $(BLAS_ECHOES)

$(ECHO)/mig-worker: $(WORKER) $(call generated_objects,sample_worker) $(LIBMIG)
$(ECHO)/mig-worker: private LINK += -lseccomp -llz4 -lzstd -ldl -pthread '-Wl,-rpath,$$ORIGIN'

$(ECHO)/libsample-guest.so: $(call generated_objects,sample_guest sample_guest_calls) \
	$(call objects,tools/mig/forward/wire/call.c) $(O)/gen/sample_guest.map | $(GUEST_LIBCUDA)
$(ECHO)/libsample-guest.so: private LINK += -shared $(GUEST_LIBCUDA) \
	-Wl,--version-script=$(O)/gen/sample_guest.map,-z,defs

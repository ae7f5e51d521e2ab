# SPDX-License-Identifier: MIT
WORKER := $(call objects,tools/mig/forward/worker/*.c tools/mig/forward/worker/*/*.c) \
	$(call generated_objects,cuda_worker cublas_worker cublaslt_worker $(MATH:=_worker)) \
	$(WIRE) $(BLAS_WIRE) $(MATH_WIRE)

TOOLS += $(LIBDIR)/mig-worker
BULKY := $(call generated_objects,cublas_worker $(MATH:=_worker))
$(filter-out $(WIRE) $(BLAS_WIRE) $(MATH_WIRE) $(BULKY),$(WORKER)): private EXTRA_CFLAGS += $(LTO)
$(BULKY): private override CFLAGS += $(IN_BULK)
$(LIBDIR)/mig-worker: $(WORKER) $(LIBMIG)
$(LIBDIR)/mig-worker: private LINK += -lseccomp -llz4 -lzstd -ldl -pthread

# SPDX-License-Identifier: GPL-2.0
TEST_PROGRAMS += $(O)/testing/datapath
$(O)/testing/datapath: $(call objects,tools/testing/programs/datapath.c) $(LIBMIG) | $(GUEST_LIBCUDA)
$(O)/testing/datapath: private LINK += $(GUEST_LIBCUDA)

# Not in TEST_PROGRAMS: only its own tests need a compiler that can offload.
OFFLOAD_CC ?= gcc
$(O)/testing/openmp: tools/testing/programs/openmp.c
	@mkdir -p $(@D)
	$(OFFLOAD_CC) -O2 -no-pie -fopenmp -foffload=nvptx-none -o $@ $<

hardware-check:
	@tools/testing/hardware/check $(SPARE)
.PHONY: hardware-check

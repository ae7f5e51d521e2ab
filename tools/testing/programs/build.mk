# SPDX-License-Identifier: GPL-2.0
TEST_PROGRAMS += $(O)/testing/datapath
$(O)/testing/datapath: $(call objects,tools/testing/programs/datapath.c) $(LIBMIG) | $(GUEST_LIBCUDA)
$(O)/testing/datapath: private LINK += $(GUEST_LIBCUDA)

TEST_PROGRAMS += $(O)/testing/two-slices
$(O)/testing/two-slices: $(call objects,tools/testing/programs/two-slices.c) | $(GUEST_LIBCUDA)
$(O)/testing/two-slices: private LINK += $(GUEST_LIBCUDA)

TEST_PROGRAMS += $(O)/testing/tally
$(O)/testing/tally: $(call objects,tools/testing/programs/tally.c) | $(GUEST_LIBCUDA)
$(O)/testing/tally: private LINK += $(GUEST_LIBCUDA)

# Only the tests install a compiler that can offload.
OFFLOAD_CC ?= gcc
ifneq ($(wildcard $(shell $(OFFLOAD_CC) -print-file-name=accel/nvptx-none/mkoffload)),)
test-programs: $(O)/testing/openmp
endif
$(O)/testing/openmp: tools/testing/programs/openmp.c
	@mkdir -p $(@D)
	$(OFFLOAD_CC) -O2 -no-pie -fopenmp -foffload=nvptx-none -o $@ $<

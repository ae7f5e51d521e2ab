# SPDX-License-Identifier: GPL-2.0
# It finds libcuda.so.1 as any CUDA program does: ours, NVIDIA's or the simulator's.
TEST_PROGRAMS += $(O)/testing/matmul
$(O)/testing/matmul: $(call objects,tools/testing/demo/matmul.c) $(LIBMIG) | $(GUEST_LIBCUDA)
$(O)/testing/matmul: private LINK += $(GUEST_LIBCUDA)

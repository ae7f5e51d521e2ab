# SPDX-License-Identifier: GPL-2.0
TEST_PROGRAMS += $(O)/testing/attach
$(O)/testing/attach: $(call objects,tools/testing/bench/attach.c) $(LIBMIG)

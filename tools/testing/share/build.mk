# SPDX-License-Identifier: GPL-2.0
TEST_PROGRAMS += $(O)/testing/share
$(O)/testing/share: $(call objects,tools/testing/share/share.c) $(LIBMIG) | $(GUEST_LIBCUDA)
$(O)/testing/share: private LINK += $(GUEST_LIBCUDA)

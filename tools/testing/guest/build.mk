# SPDX-License-Identifier: GPL-2.0
TEST_PROGRAMS += $(O)/testing/try-driver
$(O)/testing/try-driver: $(call objects,tools/testing/guest/try-driver.c) $(LIBMIG) | $(GUEST_LIBCUDA)
$(O)/testing/try-driver: private LINK += $(GUEST_LIBCUDA)

TEST_PROGRAMS += $(O)/testing/kexec
$(O)/testing/kexec: $(call objects,tools/testing/guest/kexec.c) $(LIBMIG)

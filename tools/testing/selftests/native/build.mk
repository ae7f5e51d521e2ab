# SPDX-License-Identifier: GPL-2.0
NATIVE := tools/testing/selftests/native

TEST_PROGRAMS += $(O)/testing/sandbox-probe.so
$(O)/testing/sandbox-probe.so: $(call objects,$(NATIVE)/sandbox-probe.c) $(LIBMIG)
$(O)/testing/sandbox-probe.so: private LINK += -shared

TEST_PROGRAMS += $(O)/testing/rewrite-ring
$(O)/testing/rewrite-ring: $(call objects,$(NATIVE)/rewrite-ring.c tools/mig/forward/wire/wait.c) \
	$(LIBMIG) | $(GUEST_LIBCUDA)
$(O)/testing/rewrite-ring: private LINK += $(GUEST_LIBCUDA)

TEST_PROGRAMS += $(O)/testing/object-test
$(O)/testing/object-test: $(call objects,$(NATIVE)/object-test.c tools/mig/forward/wire/object.c) \
	$(LIBMIG)

# SPDX-License-Identifier: MIT
WIRE := $(call objects,tools/mig/forward/wire/*.c tools/mig/nvidia/result.c)
$(WIRE): private EXTRA_CFLAGS += -fvisibility=hidden

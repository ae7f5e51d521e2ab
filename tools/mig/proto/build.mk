# SPDX-License-Identifier: MIT
$(call objects,tools/mig/proto/*.c): EXTRA_CFLAGS += -fvisibility=hidden

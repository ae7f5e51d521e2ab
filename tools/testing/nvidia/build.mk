# SPDX-License-Identifier: GPL-2.0
# The stand-in needs NVIDIA's open headers, so it is built only on request: make standin.
STANDIN := $(O)/testing/nvidia
STANDIN_DIR := tools/testing/nvidia/standin
STANDIN_OBJECTS := $(call objects,$(STANDIN_DIR)/*.c)
STANDIN_PLUG := $(call objects,$(STANDIN_DIR)/plug.c)

ON_REQUEST += $(STANDIN)/standin.so $(STANDIN)/plug
$(STANDIN_OBJECTS): private EXTRA_CFLAGS += -fvisibility=hidden -Wno-missing-field-initializers \
	$(LTO) -isystem $(shell $(VM)/fetch nvidia-headers)
$(STANDIN)/standin.so: $(filter-out $(STANDIN_PLUG),$(STANDIN_OBJECTS)) $(LIBMIG)
$(STANDIN)/standin.so: private LINK += -shared -pthread -Wl,--exclude-libs,ALL,-z,defs
$(STANDIN)/plug: $(STANDIN_PLUG) $(call objects,$(STANDIN_DIR)/machine.c $(STANDIN_DIR)/files.c) \
	$(LIBMIG)

standin: $(STANDIN)/standin.so $(STANDIN)/plug
	@:
.PHONY: standin

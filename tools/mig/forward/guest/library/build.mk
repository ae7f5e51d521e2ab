# SPDX-License-Identifier: MIT
# $(call guest_library,NAME,MAJOR) builds libNAME.so.MAJOR from the folder guest/NAME.
define guest_library
TOOLS += $(LIBDIR)/guest/lib$(1).so.$(2)
$(LIBDIR)/guest/lib$(1).so.$(2): $(call objects,tools/mig/forward/guest/$(1)/*.c) \
	$(call objects,tools/mig/forward/wire/$(1)/*.c) $(GUEST_SHARED) $(BLAS_WIRE) \
	$(call generated_objects,$(1)_guest $(1)_guest_calls) $(O)/gen/$(1)_guest.map \
	| $(GUEST_LIBCUDA)
# As with NVIDIA's, each symbol's version is the library's name.
$(LIBDIR)/guest/lib$(1).so.$(2): private LINK += -shared $(GUEST_LIBCUDA) \
	-Wl,--version-script=$(O)/gen/$(1)_guest.map,--default-symver,--gc-sections \
	-Wl,-soname,lib$(1).so.$(2),-Bsymbolic,-z,nodelete '-Wl,-rpath,$$$$ORIGIN'
$(call portable,$(LIBDIR)/guest/lib$(1).so.$(2))
endef

$(foreach file,cudnn.9 cufft.11 cufft.12 cusolver.11 cusolver.12 curand.10, \
	$(eval $(call guest_library,$(basename $(file)),$(subst .,,$(suffix $(file))))))

MATH_GENERATED := $(call generated_objects,$(MATH:=_guest) $(MATH:=_guest_calls))
$(MATH_GENERATED) $(call objects,$(MATH:%=tools/mig/forward/guest/%/*.c)): \
	private EXTRA_CFLAGS += -fvisibility=hidden -Wno-missing-field-initializers
$(MATH_GENERATED): private override CFLAGS += $(IN_BULK)

# SPDX-License-Identifier: MIT
BLAS_DIR := tools/mig/forward/guest/cublas
blas_objects = $(call objects,$(patsubst %,$(BLAS_DIR)/%.c,$(1)))
BLAS_COMMON := $(call blas_objects,about) $(BLAS_WIRE) $(GUEST_SHARED)
cublas_OBJECTS := $(call blas_objects,handle transfer) \
	$(call generated_objects,cublas_guest cublas_guest_calls)
cublasLt_OBJECTS := $(call blas_objects,lt_*) \
	$(call generated_objects,cublaslt_guest cublaslt_guest_calls)

$(call blas_objects,*) $(filter $(O)/obj/gen/%,$(cublas_OBJECTS) $(cublasLt_OBJECTS)): \
	private EXTRA_CFLAGS += -fvisibility=hidden -Wno-missing-field-initializers
$(call generated_objects,cublas_guest cublas_guest_calls): private override CFLAGS += $(IN_BULK)

$(O)/obj/$(BLAS_DIR)/release-12.o $(O)/obj/$(BLAS_DIR)/release-13.o: \
	$(O)/obj/$(BLAS_DIR)/release-%.o: $(BLAS_DIR)/release.c FORCE | $(GENERATED)
	$(call when_changed,$(COMPILE_OBJECT) -DMAJOR=$*)

# $(call blas_library,STEM,SPECIFICATION,MAJOR,LIBRARIES THAT IT LOADS)
define blas_library
TOOLS += $(LIBDIR)/guest/lib$(1).so.$(3)
$(LIBDIR)/guest/lib$(1).so.$(3): $($(1)_OBJECTS) $(BLAS_COMMON) \
	$(O)/obj/$(BLAS_DIR)/release-$(3).o $(O)/gen/$(2)_guest.map | $(4)
# As with NVIDIA's, each symbol's version is the library's name.
$(LIBDIR)/guest/lib$(1).so.$(3): private LINK += -shared -Wl,--no-as-needed $(4) -Wl,--as-needed \
	-Wl,--version-script=$(O)/gen/$(2)_guest.map,--default-symver \
	-Wl,-soname,lib$(1).so.$(3),-Bsymbolic,-z,nodelete '-Wl,-rpath,$$$$ORIGIN'
$(call portable,$(LIBDIR)/guest/lib$(1).so.$(3))
endef

$(foreach major,12 13,$(eval $(call blas_library,cublasLt,cublaslt,$(major),$(GUEST_LIBCUDA))) \
	$(eval $(call blas_library,cublas,cublas,$(major),$(GUEST_LIBCUDA) \
	$(LIBDIR)/guest/libcublasLt.so.$(major))))

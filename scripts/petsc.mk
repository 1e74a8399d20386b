# `make petsc` and `make test-petsc`, against the PETSc that PETSC_DIR and PETSC_ARCH name, or else the one
# that pkg-config finds.
PETSC_ADAPTER = $(BUILD)/lib/libspargo_petsc.so
petsc_says = $$(PKG_CONFIG_PATH="$(if $(PETSC_DIR),$(PETSC_DIR)/$(PETSC_ARCH)/lib/pkgconfig:)$$PKG_CONFIG_PATH" \
  pkg-config $1 PETSc)
PETSC_INCLUDES = $$(echo " $(call petsc_says,--cflags)" | sed 's/ -I/ -isystem /g')

.PHONY: petsc test-petsc
petsc: $(PETSC_ADAPTER)

# It is made anew each time, since PETSc may be another.
.PHONY: $(PETSC_ADAPTER)
$(PETSC_ADAPTER): $(wildcard adapters/petsc/*.c) | $(LIBRARY) prerequisites
	@[ -n "$(call petsc_says,--modversion)" ] || { echo "No PETSc was found: set PETSC_DIR and PETSC_ARCH." >&2; false; }
	$(call step,cc  ) $(CC) -Iinclude $(PETSC_INCLUDES) $(CFLAGS) -shared $^ -o $@ -Wl,-z,defs \
	  -L$(BUILD)/lib -lspargo $(call petsc_says,--libs) -lm -Wl,-rpath,'$$ORIGIN'

test-petsc: petsc $(MUMPS_MODULES) $(CHECKING_PLUGIN)
	$(PYTEST) test/petsc/adapter.py $(ARGUMENTS)

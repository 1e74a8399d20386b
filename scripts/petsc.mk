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
	SPARGO_ADAPTER=$(abspath $(PETSC_ADAPTER)) $(PYTEST) test/petsc/adapter.py $(ARGUMENTS)

# The same tests on other builds, and DOLFINx's demos. Each is a goal too.
PETSC_PACKAGES_petsc-real = 'petsc=*=real_*'
PETSC_PACKAGES_petsc-complex = 'petsc=*=complex_*'
PETSC_PACKAGES_dolfinx = fenics-dolfinx $(PETSC_PACKAGES_petsc-real)
PETSC_64_DIR = /usr/lib/petsc64

.PHONY: test-petsc-builds test-petsc-real test-petsc-complex test-petsc-64 test-dolfinx
test-petsc-builds:
	for goal in petsc-real petsc-complex petsc-64 dolfinx; do $(MAKE) test-$$goal || exit; done

$(addprefix $(CONDA)/,$(addsuffix /lib/libpetsc.so,petsc-real petsc-complex dolfinx)): $(CONDA)/%/lib/libpetsc.so:
	$(call conda_create,$(CONDA)/$*,$(PETSC_PACKAGES_$*) mpich)

test-petsc-real test-petsc-complex: test-%: $(CONDA)/%/lib/libpetsc.so
	+$(call conda_run,$(CONDA)/$*) $(call conda_make,$(CONDA)/$*) test-petsc \
	  PETSC_DIR=$(abspath $(CONDA)/$*) PETSC_ARCH= PYTEST="$$(command -v python3) -m pytest" SPARGO_BUILD=$(CONDA)/$*-spargo

# Debian's is on the usual MPI. The usual adapter, which `make install` copies, stays as it is.
test-petsc-64:
	@[ -d $(PETSC_64_DIR) ] || { echo "This goal needs Debian's libpetsc64-real-dev." >&2; false; }
	LD_LIBRARY_PATH=$(abspath $(BUILD))/lib:$(PETSC_64_DIR)/lib $(MAKE) test-petsc PETSC_DIR=$(PETSC_64_DIR) PETSC_ARCH= \
	  PETSC_ADAPTER=$(BUILD)/test/petsc64/libspargo_petsc.so

# It builds outside the environment, whose compiler does not see the system's libraries.
test-dolfinx: $(CONDA)/dolfinx/lib/libpetsc.so
	+$(call conda_make,$(CONDA)/dolfinx) petsc $(CONDA)/dolfinx-spargo/lib/libspargo_mumps_mpi.so \
	  PETSC_DIR=$(abspath $(CONDA)/dolfinx) PETSC_ARCH=
	$(call conda_test,$(CONDA)/dolfinx) test/petsc/demos.py $(ARGUMENTS)

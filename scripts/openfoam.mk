# `make openfoam`, against the OpenFOAM whose environment is sourced, and `make test-openfoam`.
OPENFOAM_ADAPTER = $(BUILD)/lib/libspargo_openfoam.so
OPENFOAM_RULES = $(wildcard $(WM_PROJECT_DIR)/wmake/rules/General/general)
OPENFOAM_RELEASE = $(if $(OPENFOAM_RULES),$(shell sed -n 's/^WM_VERSION *= *OPENFOAM=//p' $(OPENFOAM_RULES)))
# conda-forge's package keeps its headers elsewhere than FOAM_SRC says.
OPENFOAM_SOURCES = $(patsubst %/OpenFOAM/lnInclude,%,$(firstword $(wildcard \
  $(addsuffix /OpenFOAM/lnInclude,$(FOAM_SRC) $(WM_PROJECT_DIR)/include/OpenFOAM-*/src))))
OPENFOAM_FLAGS = -std=c++17 -Iinclude -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -DNoRepository \
  -DOPENFOAM=$(OPENFOAM_RELEASE) -DWM_$(WM_PRECISION_OPTION) -DWM_LABEL_SIZE=$(WM_LABEL_SIZE) \
  $(patsubst %,-isystem $(OPENFOAM_SOURCES)/%/lnInclude,OpenFOAM OSspecific/POSIX)
OPENFOAM_OBJECTS = $(call objects,adapters/openfoam/*.cpp)
OPENFOAM_STAMP = $(BUILD)/objects/adapters/openfoam/flags

.PHONY: openfoam openfoam-found test-openfoam
openfoam: $(OPENFOAM_ADAPTER)

openfoam-found:
	@$(if $(and $(OPENFOAM_RELEASE),$(OPENFOAM_SOURCES)),,echo "No OpenFOAM from openfoam.com, with its \
	  headers, was found: source its etc/bashrc, or activate its conda environment." >&2; false)

# Another OpenFOAM rebuilds the adapter.
$(OPENFOAM_STAMP): openfoam-found
	@mkdir -p $(@D) && echo '$(OPENFOAM_FLAGS)' | cmp -s - $@ || echo '$(OPENFOAM_FLAGS)' >$@

# MPI's C compiler takes C++ too, and is sure to bring the library's MPI. CFLAGS is left out, since
# it lets the compiler move arithmetic that OpenFOAM would trap.
$(OPENFOAM_OBJECTS): $(BUILD)/objects/%.o: % $(OPENFOAM_STAMP) Make.inc | prerequisites
	$(call step,c++ ) $(CC) $(OPENFOAM_FLAGS) -O2 -g1 -fPIC $(WARNINGS) -MMD -MP -c $< -o $@

# The program that loads it has OpenFOAM's symbols. It stays loaded, since OpenMP's threads outlive
# OpenFOAM's dlclose.
$(OPENFOAM_ADAPTER): $(OPENFOAM_OBJECTS) | openfoam-found $(LIBRARY)
	$(call step,link) $(CC) -shared $^ -o $@ -L$(BUILD)/lib -lspargo -lstdc++ -ldl -lm \
	  -Wl,-z,nodelete,--enable-new-dtags,-rpath,'$$ORIGIN'

# conda-forge's parallel Pstream is not in the folder where its programs look for it.
OPENFOAM_PACKAGE = $(CONDA)/openfoam
$(OPENFOAM_PACKAGE)/lib/sys-mpich:
	$(call conda_create,$(OPENFOAM_PACKAGE),openfoam=2412)
	ln -s mpich-3.3 $@

# The usual library is there to be refused, if its MPI is another.
test-openfoam: $(OPENFOAM_PACKAGE)/lib/sys-mpich $(LIBRARY)
	+$(call conda_run,$(OPENFOAM_PACKAGE)) $(call conda_make,$(OPENFOAM_PACKAGE)) openfoam \
	  $(OPENFOAM_PACKAGE)-spargo/test/checking/libspargo_cuda.so
	$(call conda_test,$(OPENFOAM_PACKAGE)) test/openfoam/adapter.py $(ARGUMENTS)

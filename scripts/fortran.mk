# The Fortran binding, with its sample and test programs. With no Fortran compiler it is left out.
ifneq ($(FC),)

FORTRAN_SOURCE = $(BUILD)/fortran/spargo.f90
FORTRAN_LIBRARY = $(BUILD)/lib/libspargo_fortran.a
FORTRAN_OBJECT = $(BUILD)/objects/fortran/spargo.o
FORTRAN_SAMPLES = $(call named,samples/%_fortran,samples/*.f90)
FORTRAN_TESTS = $(filter-out %_support,$(call named,test/%,test/programs/*.f90))
FORTRAN_SUPPORT = $(call objects,test/programs/*_support.f90)

# Other compilers spell these flags otherwise, and get only the common ones. OpenMP is there to give
# each thread its own error message.
FORTRAN_IS_GNU := $(findstring GNU Fortran,$(shell $(FC) --version 2>/dev/null))
FFLAGS = -O2 -fPIC $(if $(FORTRAN_IS_GNU),-g1 -std=f2018 -fopenmp $(WARNINGS:-Wshadow=))

product: $(FORTRAN_LIBRARY)
all: $(FORTRAN_SAMPLES) $(FORTRAN_TESTS)

$(FORTRAN_SOURCE): $(wildcard fortran/*.py fortran/*.f90 include/spargo/*.h) python/spargo/_headers.py
	$(call step,make) python3 -B fortran/generate.py $@

# A compiler leaves modules in the current folder, and no one flag moves them.
# $(call compile_fortran,FOLDER)
compile_fortran = $(call step,fc  ) cd $1 && \
  $(FC) $(FFLAGS) -I"$(abspath $(BUILD)/fortran)" -c "$(abspath $<)" -o "$(abspath $@)"

$(FORTRAN_OBJECT): $(FORTRAN_SOURCE) Make.inc | prerequisites
	$(call compile_fortran,$(<D))

$(FORTRAN_LIBRARY): $(FORTRAN_OBJECT)
	$(call step,ar  ) $(AR) rcs $@ $<

$(BUILD)/objects/%.f90.o: %.f90 $(FORTRAN_OBJECT)
	$(call compile_fortran,$(@D))

# Tests compare reals that are exact, and callbacks need not use every argument.
$(BUILD)/objects/test/%.f90.o: private FFLAGS += \
  $(if $(FORTRAN_IS_GNU),-O0 -fcheck=bounds -Wno-compare-reals -Wno-unused-dummy-argument)
$(filter-out $(FORTRAN_SUPPORT),$(call objects,test/programs/*.f90)): $(FORTRAN_SUPPORT)

link_fortran = $(call step,link) $(FC) $(FFLAGS) -Wl,--as-needed $(filter %.o,$^) $(FORTRAN_LIBRARY) \
  -o $@ -L$(BUILD)/lib -lspargo -Wl,-rpath,'$$ORIGIN/../lib'

$(FORTRAN_SAMPLES): $(BUILD)/samples/%_fortran: $(BUILD)/objects/samples/%.f90.o \
    $(FORTRAN_LIBRARY) | $(LIBRARY)
	$(link_fortran)

$(FORTRAN_TESTS): $(BUILD)/test/%: $(BUILD)/objects/test/programs/%.f90.o $(FORTRAN_SUPPORT) \
    $(FORTRAN_LIBRARY) | $(LIBRARY)
	$(link_fortran)

endif

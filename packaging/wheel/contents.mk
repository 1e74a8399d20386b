# What the wheel holds beyond an installed prefix. Make reads this in the tree of `make wheel`.
#
# libspargo.so links an MPICH, which auditwheel bundles under a private name. For mpi4py the library
# is linked again for each of MPI's two binary interfaces, with no MPI: see spargo/_variants.py.
TOOLS = $(abspath ../tools)
OPEN_MPI = $(abspath ../interfaces)
VARIANTS = lib/libspargo_mpich.so lib/libspargo_openmpi.so bin/spargo_openmpi
INSTALLED += $(VARIANTS) share/licenses
product: $(addprefix $(BUILD)/,$(VARIANTS) share/licenses)

# auditwheel finds what to bundle by the first path. The linker would seek it under its sysroot.
CFLAGS += -Wl,-rpath,$(TOOLS)/lib,-rpath-link,$(TOOLS)/lib
BARE_CC = $(WHEEL_COMPILER)-cc -L$(TOOLS)/lib
$(addprefix $(BUILD)/,$(VARIANTS)): private CC = $(BARE_CC)

$(BUILD)/objects/%.c.openmpi.o: %.c Make.inc | prerequisites
	$(call step,cc  ) $(BARE_CC) $(CPPFLAGS) -I$(OPEN_MPI)/include -I$(TOOLS)/include $(CFLAGS) \
	  -MMD -MP -c $< -o $@

$(BUILD)/lib/libspargo_mpich.so: $(MPI_OBJECTS) $(CPU_OBJECTS)
	$(link_library)

$(BUILD)/lib/libspargo_openmpi.so: $(MPI_OBJECTS:.o=.openmpi.o) $(CPU_OBJECTS)
	$(link_library)

# Open MPI's own dependencies are not installed here.
$(BUILD)/bin/spargo_openmpi: $(patsubst %.o,%.openmpi.o,$(call objects,cli/*.c)) \
    | $(BUILD)/lib/libspargo_openmpi.so
	$(link) -L$(BUILD)/lib -lspargo_openmpi $(OPEN_MPI)/lib/libmpi.so -lm \
	  -Wl,-rpath,'$$ORIGIN/../lib',--allow-shlib-undefined

BUNDLED = cuda-cccl_linux-64 cuda-cudart-static cuda-nvtx-dev libopenblas libscotch metis mpich \
  mumps-seq
$(BUILD)/share/licenses: packaging/wheel/NOTICE Make.inc
	rm -rf $@ && install -D -m 644 $< $@/NOTICE && cp -r $(TOOLS)/share/licenses/* $@
	for record in $(BUNDLED:%=$(TOOLS)/conda-meta/%-[0-9]*.json); do \
	  package=$$(basename $$record .json); \
	  cp -r $$(find ../packages -path "*/$$package/info/licenses") $@/$$package || exit; done

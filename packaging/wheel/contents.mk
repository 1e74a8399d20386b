# What the wheel holds beyond an installed prefix. Make reads this in the tree of `make wheel`.
#
# libspargo.so links an MPICH, which auditwheel bundles under a private name. For mpi4py the library
# is linked again for each of MPI's two binary interfaces, with no MPI: see spargo/_variants.py.
TOOLS = $(abspath ../tools)
OPEN_MPI = $(abspath ../interfaces)
VARIANT_LIBRARIES = $(BUILD)/lib/libspargo_mpich.so $(BUILD)/lib/libspargo_openmpi.so
ADDITIONS = $(VARIANT_LIBRARIES) $(BUILD)/bin/spargo_openmpi $(BUILD)/share/licenses
INSTALLED += $(ADDITIONS:$(BUILD)/%=%)
product: $(ADDITIONS)

# The linker would seek a library's dependencies under its sysroot.
CFLAGS += -Wl,-rpath-link,$(TOOLS)/lib
# gcc 13's C++ library is newer than manylinux allows.
CUDA_LIBRARIES = -L$(CUDA)/lib -l:libstdc++.a

# The compiler records its own folder of libraries, which auditwheel replaces only where it bundles.
$(PLUGIN): private link_plugin += && patchelf --remove-rpath $@

BARE_CC = $(WHEEL_COMPILER)-cc -L$(TOOLS)/lib
$(ADDITIONS): private CC = $(BARE_CC)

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
	  -Wl,--allow-shlib-undefined && patchelf --set-rpath '$$ORIGIN/../lib' $@

BUNDLED = bzip2 cuda-cccl_linux-64 cuda-cudart-static cuda-nvtx-dev liblzma libopenblas libscotch \
  metis mpich mumps-seq
# Those packages only refer to the common licences.
COMMON_LICENSES ?= /usr/share/common-licenses
$(BUILD)/share/licenses: packaging/wheel/NOTICE Make.inc
	@rm -rf $@ && install -D -m 644 $< $@/NOTICE && cp -r $(TOOLS)/share/licenses/* $@
	@cp $(addprefix $(COMMON_LICENSES)/,Apache-2.0 GPL-3 LGPL-2.1) $@
	@for record in $(BUNDLED:%=$(TOOLS)/conda-meta/%-[0-9]*.json); do \
	  package=$$(basename $$record .json); \
	  cp -r $$(find ../packages -path "*/$$package/info/licenses") $@/$$package || exit; done

# Sources are found by folder, so a new file needs no entry here. See docs/architecture.md.
MAKEFLAGS += --jobs=$(shell nproc) --no-builtin-rules --no-print-directory
.DEFAULT_GOAL = all
.DELETE_ON_ERROR:

include Make.inc
Make.inc: configure Make.inc.in
	@$(if $(filter-out prerequisites,$?),./configure $(CONFIGURE_ARGUMENTS))

BUILD = build
CPPFLAGS = $(INCLUDES) -D_GNU_SOURCE $(if $(METIS),-DSPARGO_WITH_METIS)
INCLUDES = -I. -Iinclude
CUDA_FOLDERS = $(sort $(CUDA) $(CUDA_MATH))
CUDA_INCLUDES = $(CUDA_FOLDERS:%=-isystem %/include)
CUDA_LIBRARIES = $(foreach folder,$(CUDA_FOLDERS:%=%/lib64) $(CUDA_FOLDERS:%=%/lib), \
  -L$(folder) -Wl,-rpath,$(folder)) -lstdc++

VERSION := $(shell sed -n 's/.*SPARGO_VERSION "\(.*\)"/\1/p' include/spargo/types.h)
MAJOR = $(firstword $(subst ., ,$(VERSION)))

# $(call objects,PATTERNS) and $(call named,OUTPUT_PATTERN,PATTERNS) for the sources that match.
objects = $(patsubst %,$(BUILD)/objects/%.o,$(wildcard $1))
named = $(patsubst %,$(BUILD)/$1,$(basename $(notdir $(wildcard $2))))

# $(call below,FOLDERS,PATTERN) for the files that match, at any depth.
below = $(foreach entry,$(wildcard $(1:=/*)),$(filter $2,$(entry)) $(call below,$(entry),$2))

SCALAR_TYPES = 0 1 2 3
CPU_OBJECTS = $(call objects,cpu/*.c) \
  $(foreach type,$(SCALAR_TYPES),$(patsubst %.o,%.$(type).o,$(call objects,$(call below,cpu/typed,%.c))))
MPI_OBJECTS = $(call objects,$(call below,env base,%.c))
BLAS_OBJECTS = $(call objects,cpu/blas/*.c)
GPU_OBJECTS = $(call objects,$(call below,spgpu,%.cu) cuda/*.c)

LIBRARY = $(BUILD)/lib/libspargo.so
PLUGIN = $(if $(and $(CUDA),$(wildcard cuda/*.c)),$(BUILD)/lib/libspargo_cuda.so)
BLAS_MODULE = $(if $(BLAS),$(BUILD)/lib/libspargo_blas.so)
MUMPS_MODULES = $(if $(MUMPS),$(BUILD)/lib/libspargo_mumps.so) \
  $(if $(MUMPS_MPI),$(BUILD)/lib/libspargo_mumps_mpi.so)
COMMAND = $(if $(wildcard cli/*.c),$(BUILD)/bin/spargo)
CHECKING_PLUGIN = $(if $(and $(BLAS),$(wildcard test/checking/*.c)),$(BUILD)/test/checking/libspargo_cuda.so)
POOLLESS_PLUGIN = $(if $(PLUGIN),$(BUILD)/test/poolless/libspargo_cuda.so)
SAMPLES = $(call named,samples/%,samples/*.c $(if $(CUDA),samples/*.cu))
BENCH_PROGRAMS = $(call named,bench/%,bench/*.c $(if $(CUDA),bench/*.cu))
TEST_PROGRAMS = $(call named,test/%,test/programs/*.c $(if $(CUDA),test/programs/*.cu))
TEST_LIBRARIES = $(call named,test/lib%.so,test/libraries/*.c)

.PHONY: all product clean prerequisites run test test-full sanitize bench bench-multigrid record
all: product $(SAMPLES) $(BENCH_PROGRAMS) $(TEST_PROGRAMS) $(TEST_LIBRARIES) $(CHECKING_PLUGIN) \
  $(POOLLESS_PLUGIN)
product: $(LIBRARY) $(COMMAND) $(PLUGIN) $(BLAS_MODULE) $(MUMPS_MODULES)
	$(if $(strip $(MUMPS_MODULES)),,@echo "No MUMPS: precond=direct is left out.")
	$(if $(CUDA),,@echo "No CUDA toolkit: the GPU plugin is left out, and Spargo runs on the CPU.")

clean:
	rm -rf $(BUILD)
ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# Goals that run something install what they lack. The others only say what is missing, and
# only before the first build, so that `sudo make install` needs no compiler.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
when_making = $(if $(filter $1,$(MAKECMDGOALS)),$2)
GROUPS = $(call when_making,run,build) $(call when_making,lint lint-% format,build test lint) \
  $(call when_making,test-platforms,platforms) \
  $(call when_making,test-petsc lint lint-tidy,petsc) \
  $(call when_making,test test-% sanitize fuzz bench% record,build test)
$(foreach name,CC CFLAGS FC BLAS METIS MUMPS MUMPS_MPI MPIRUN NOT_FOUND CONFIGURE_ARGUMENTS, \
  $(eval prerequisites: export $(name) := $$($(name))))
prerequisites:
	@$(if $(strip $(GROUPS))$(if $(wildcard $(LIBRARY)),,unbuilt),scripts/prerequisites $(GROUPS))
# Installing an optional package rewrites Make.inc, so it comes before Make settles what to build.
Make.inc: $(if $(and $(NOT_FOUND),$(strip $(GROUPS))),prerequisites)

# Open MPI otherwise refuses root, and two ranks on one core.
LAUNCH = OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe $(MPIRUN)
run: product
	@$(LAUNCH) -n 2 $(COMMAND) devices
	@$(LAUNCH) -n 2 $(COMMAND) solve --problem poisson3d:64

PYTEST = python3 -m pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal
test: all
	$(PYTEST) $(ARGUMENTS)
test-full: all
	$(PYTEST) --full $(ARGUMENTS)

# The sanitizer's host backtraces keep Python's frames, and so the tests' objects, alive.
TOOL = memcheck
sanitize: product
	$(PYTEST) --backend=cuda --require-gpu -m kernels --most-ranks=2 $(ARGUMENTS) \
	  --under='$(CUDA)/bin/compute-sanitizer --tool=$(TOOL) --error-exitcode=9 --show-backtrace device'

# RUN names the results, the chart and the regions of the page.
RUN = main
REAL_MESHES = python3 bench/real_meshes.py docs/bench/meshes-$(RUN).json --profile --products \
  --page docs/performance.md

# ARGUMENTS choose among the model problems, so with them the real meshes are left out.
bench: product $(BENCH_PROGRAMS)
	$(if $(ARGUMENTS),,$(REAL_MESHES))
	python3 bench/measure.py docs/bench/$(RUN).json $(ARGUMENTS)
	python3 bench/render.py docs/bench/$(RUN).json --page docs/performance.md

bench-multigrid: product $(BENCH_PROGRAMS)
	python3 bench/multigrid.py docs/bench/multigrid.json --page docs/performance.md $(ARGUMENTS)

.PHONY: bench-meshes bench-one-core bench-choices bench-public
bench-meshes: product
	$(REAL_MESHES) $(ARGUMENTS)

bench-one-core: product
	PYTHONPATH=python python3 bench/one_core.py docs/bench/one-core.json \
	  --page docs/performance.md $(ARGUMENTS)

bench-choices: product
	PYTHONPATH=python python3 bench/choices.py docs/bench/choices-$(RUN).json \
	  --page docs/performance.md $(ARGUMENTS)

bench-public: product
	PYTHONPATH=python python3 bench/public.py docs/bench/public.json --page docs/performance.md \
	  $(ARGUMENTS)

.PHONY: bench-columns bench-distributed bench-from-host
bench-columns: product
	PYTHONPATH=python python3 bench/columns.py docs/bench/columns.json --page docs/performance.md \
	  $(ARGUMENTS)

bench-distributed: product
	python3 bench/distributed.py docs/bench/distributed.json --page docs/performance.md $(ARGUMENTS)

bench-from-host: product petsc
	PYTHONPATH=python python3 bench/from_host.py docs/bench/from-host.json --python \
	  --petsc spargo gamg --page docs/performance.md $(ARGUMENTS)

.PHONY: bench-modes bench-modes-cpu
bench-modes: product
	PYTHONPATH=python python3 bench/modes.py docs/bench/modes-gpu.json gpu \
	  --page docs/performance.md $(ARGUMENTS)

bench-modes-cpu: product
	PYTHONPATH=python python3 bench/modes.py docs/bench/modes-cpu.json cpu --coarser 2 \
	  --page docs/performance.md $(ARGUMENTS)

# Only adds to the record of the public surface: what has been released stays in it.
record: product
	PYTHONPATH=python python3 scripts/reference.py docs
	PYTHONPATH=python python3 scripts/surface.py test/surface.txt

include $(wildcard scripts/*.mk)

# Compiling. `make V=1` shows whole commands.

step = $(if $V,,@echo "  $1 $@" && )mkdir -p $(@D) &&

$(BUILD)/objects/cli/% $(BUILD)/objects/samples/%: INCLUDES = -Iinclude
$(BUILD)/objects/cuda/% $(BUILD)/objects/test/%: CPPFLAGS += $(CUDA_INCLUDES)

$(BUILD)/objects/%.c.o: %.c Make.inc | prerequisites
	$(call step,cc  ) $(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

define typed_rule
$$(BUILD)/objects/%.c.$1.o: %.c Make.inc | prerequisites
	$$(call step,cc  ) $$(CC) $$(CPPFLAGS) $$(CFLAGS) -DSCALAR_TYPE=$1 -MMD -MP -c $$< -o $$@
endef
$(foreach type,$(SCALAR_TYPES),$(eval $(call typed_rule,$(type))))

# nvcc finds its parts only when run by its real path, and conda-forge's toolkit holds a link.
NVCC = $(or $(realpath $(CUDA)/bin/nvcc),$(CUDA)/bin/nvcc)
$(BUILD)/objects/%.cu.o: %.cu Make.inc | prerequisites
	$(call step,nvcc) $(NVCC) $(INCLUDES) $(CUDA_INCLUDES) $(NVCCFLAGS) -MMD -MP -c $< -o $@

-include $(call below,$(BUILD)/objects,%.d)

# Linking. Programs find the library relative to themselves, so the build folder can be moved.

link = $(call step,link) $(CC) $(CFLAGS) -Wl,--as-needed $(filter %.o,$^) -o $@
link_shared = $(link) -shared -Wl,-soname,$(@F:%.$(VERSION)=%.$(MAJOR)),--exclude-libs,ALL
link_program = $(link) -L$(BUILD)/lib -lspargo -Wl,-rpath,'$$ORIGIN/../lib' -ldl -lm \
  $(if $(filter %.cu.o,$^),$(CUDA_LIBRARIES) -lcublas -lcusparse -lcudart)

link_library = $(link_shared) $(METIS) -lz -ldl -lm
$(LIBRARY).$(VERSION): $(MPI_OBJECTS) $(CPU_OBJECTS)
	$(link_library)

$(LIBRARY).$(MAJOR): $(LIBRARY).$(VERSION)
	@ln -sf $(<F) $@
$(LIBRARY): $(LIBRARY).$(MAJOR)
	@ln -sf $(<F) $@

$(BUILD)/lib/libspargo_blas.so: $(BLAS_OBJECTS)
	$(link_shared) -Wl,-z,defs $(BLAS) -lm

$(BUILD)/lib/libspargo_mumps.so: $(call objects,mumps/*.c)
	$(link_shared) -Wl,-z,defs $(MUMPS) -lm
$(BUILD)/lib/libspargo_mumps_mpi.so: $(call objects,mumps/*.c)
	$(link_shared) -Wl,-z,defs $(MUMPS_MPI) -lm

link_plugin = $(link_shared) -Wl,-z,defs $(CUDA_LIBRARIES) -lcudart_static -lrt -ldl -lm
$(BUILD)/lib/libspargo_cuda.so: $(GPU_OBJECTS)
	$(link_plugin)

$(BUILD)/test/poolless/libspargo_cuda.so: $(GPU_OBJECTS) $(call objects,test/poolless/*.c)
	$(link_plugin) -Wl,--wrap=cudaDeviceGetAttribute,--wrap=cudaMemPoolCreate

$(BUILD)/test/checking/libspargo_cuda.so: $(call objects,$(call below,test/checking,%.c)) \
    $(CPU_OBJECTS) $(BLAS_OBJECTS) $(call objects,env/floating_point.c env/free_memory.c env/threads.c)
	$(link_shared) -Wl,-z,defs $(BLAS) -ldl -lm

$(TEST_LIBRARIES): $(BUILD)/test/lib%.so: $(BUILD)/objects/test/libraries/%.c.o
	$(link_shared) -ldl -lm $(WRAPPED)
$(BUILD)/test/libwide_blas.so: WRAPPED = -Wl,--no-as-needed $(BLAS)

$(BUILD)/bin/spargo: $(call objects,cli/*.c) | $(LIBRARY)
	$(link_program)

# $(call program_rule,OUTPUT_FOLDER,SOURCE_FOLDER,ENDING): one program from each source.
define program_rule
$$(call named,$1/%,$2/*.$3): $$(BUILD)/$1/%: $$(BUILD)/objects/$2/%.$3.o | $$(LIBRARY)
	$$(link_program)
endef
$(foreach ending,c cu,$(eval $(call program_rule,samples,samples,$(ending))))
$(foreach ending,c cu,$(eval $(call program_rule,bench,bench,$(ending))))
$(foreach ending,c cu,$(eval $(call program_rule,test,test/programs,$(ending))))

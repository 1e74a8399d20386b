# Goals that hunt faults. See docs/testing.md.
.PHONY: test-sanitizers test-hosts test-platforms fuzz fuzzers

test-hosts: all
	python3 -m pytest test/hosts.py $(ARGUMENTS)

test-platforms: | prerequisites
	python3 -m pytest test/platforms.py $(ARGUMENTS)

# Each instrumented build is this Makefile again, with a FLAVOR and a folder of its own. It compiles
# one version of each hot loop, not one for each level of x86-64.
flavored = $(MAKE) FLAVOR=$1 BUILD=$(BUILD)/$1 CUDA=
INSTRUMENTS = -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
  -fno-omit-frame-pointer '-Dtarget_clones(...)='
ifeq ($(FLAVOR),sanitizers)
  CFLAGS += -O1 $(INSTRUMENTS)
else ifeq ($(FLAVOR),fuzz)
  CC := OMPI_CC=clang MPICH_CC=clang $(CC)
  CFLAGS = -std=c11 -O1 -g1 -fPIC -fvisibility=hidden -fopenmp $(INSTRUMENTS) \
    -fsanitize=fuzzer-no-link
  # The kernels parse nothing, and the other instruments take clang minutes there.
  $(BUILD)/objects/cpu/typed/%: CFLAGS += -fno-sanitize=undefined,float-cast-overflow,fuzzer-no-link
endif

# Python needs the runtime preloaded. It and MPI leak, so the tests count our bytes themselves.
# Some tests expect a failed allocation or a segmentation fault, or preload a library of their own.
SANITIZED = SPARGO_BUILD=$(BUILD)/sanitizers \
  SPARGO_LIBRARY=$(abspath $(BUILD))/sanitizers/lib/libspargo.so \
  LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:handle_segv=0:verify_asan_link_order=0 \
  UBSAN_OPTIONS=print_stacktrace=1
test-sanitizers: | prerequisites
	@$(call flavored,sanitizers) all
	$(SANITIZED) PYTHONPATH=test $(PYTEST) --backend=cpu --backend=checking \
	  $(if $(filter no,$(SAMPLE)),,-p support.sample $(SAMPLE:%=--most-cases=%)) -m 'not large' \
	  $(patsubst %,--ignore=test/test_%.py,bench install setup) $(ARGUMENTS)

FUZZERS = $(basename $(notdir $(wildcard test/fuzz/*.c)))
FUZZ_SECONDS = 60
fuzzers: $(FUZZERS:%=$(BUILD)/bin/fuzz_%)
$(BUILD)/bin/fuzz_arguments: $(filter-out %/main.c.o,$(call objects,cli/*.c))
$(FUZZERS:%=$(BUILD)/bin/fuzz_%): $(BUILD)/bin/fuzz_%: $(BUILD)/objects/test/fuzz/%.c.o | $(LIBRARY)
	$(link_program) -fsanitize=fuzzer -Wl,--wrap=quit

# A file may truly describe a huge empty matrix, so large allocations fail instead of taking long.
fuzz: product
	@$(call flavored,fuzz) fuzzers
	PYTHONPATH=test python3 test/fuzz/seeds.py $(BUILD)/fuzz/inputs $(COMMAND)
	cd $(BUILD)/fuzz && for name in $(FUZZERS); do \
	  ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=24 OPENBLAS_NUM_THREADS=1 \
	  bin/fuzz_$$name inputs/$$name -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=2048 \
	    -dict=inputs/$$name.words -entropic_scale_per_exec_time=1 -artifact_prefix=$$name- 2>$$name.log; status=$$?; \
	  [ $$status = 0 ] || { tail -n 60 $$name.log; exit $$status; }; \
	  echo "$$name: $$(grep '^Done' $$name.log), and no finding"; \
	done

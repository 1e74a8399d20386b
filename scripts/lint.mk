# `make lint` and `make format`. FILES=... narrows the C and CUDA checks to some files.
FILES = $(shell find * -path $(BUILD) -prune -o -regex '.*\.\([ch]\|[ch]pp\|cuh?\)' -print)

# clang-tidy cannot parse current CUDA, which has nvcc's warnings instead.
TIDIED = $(addprefix lint-tidy/,$(filter-out $(if $(CUDA),,cuda/%),$(filter %.c,$(FILES))))
MPI_INCLUDES = $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(CC) -show)))

.PHONY: lint lint-format lint-layers lint-tidy lint-python format $(TIDIED)
lint: lint-format lint-layers lint-tidy lint-python
lint-tidy: $(TIDIED)

lint-format: | prerequisites
	@clang-format --dry-run --Werror $(FILES)

lint-layers:
	@python3 scripts/layers.py

# The static analyser's budget for a function. Its own default, 225000, doubles the lint's time.
ANALYZER_NODES = 75000

# Templates are read once, as complex128.
lint-tidy/cpu/typed/%: CPPFLAGS += -DSCALAR_TYPE=3
lint-tidy/adapters/petsc/% lint-tidy/test/petsc/%: CPPFLAGS += $(PETSC_INCLUDES)
$(TIDIED): lint-tidy/%: | prerequisites
	@clang-tidy --quiet $* -- -std=c11 -fopenmp -fno-caret-diagnostics $(CPPFLAGS) $(MPI_INCLUDES) \
	  $(CUDA_INCLUDES) -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)

lint-python: | prerequisites
	python3 -m ruff check --quiet
	python3 -m ruff format --check --quiet
	python3 -m mypy

format: | prerequisites
	@clang-format -i $(FILES)
	python3 -m ruff check --quiet --select=I --fix
	python3 -m ruff format --quiet

# `make wheel`: a manylinux wheel, in dist/. It is configured in a tree of links to the sources,
# with conda-forge's tools, so that nothing of this machine or of Make.inc enters it.
WHEEL_ARCHITECTURES = 75,80,90,100,120
WHEEL = $(abspath $(BUILD))/wheel
WHEEL_SOURCES = Make.inc.in Makefile README.md base cli common configure cpu cuda env include mumps \
  packaging pyproject.toml python scripts setup.py spgpu
WITH_WHEEL_TOOLS = PATH="$(WHEEL)/tools/bin:$$PATH"
WHEEL_COMPILER = x86_64-conda-linux-gnu

.PHONY: wheel test-wheel
test-wheel: wheel
	python3 -m pytest test/built_wheel.py $(ARGUMENTS)

wheel: $(WHEEL)/source/$(WHEEL_ARCHITECTURES).configured
	rm -rf $(WHEEL)/unrepaired $(WHEEL)/source/build/python
	cd $(WHEEL)/source && $(WITH_WHEEL_TOOLS) FLAVOR=wheel SPARGO_CONFIGURE= \
	  python -m build --wheel --no-isolation --outdir ../unrepaired
	$(WITH_WHEEL_TOOLS) auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --strip \
	  --exclude libmpi.so.40 --wheel-dir dist $(WHEEL)/unrepaired/*.whl

$(WHEEL)/interfaces/made: SOLVING = --no-deps
$(WHEEL)/%/made: packaging/wheel/%.txt
	rm -rf $(@D)
	CONDA_PKGS_DIRS=$(WHEEL)/packages micromamba create --yes --quiet --prefix $(@D) $(SOLVING) \
	  --override-channels --channel conda-forge --file $<
	@touch $@

$(WHEEL)/source/$(WHEEL_ARCHITECTURES).configured: $(WHEEL)/tools/made $(WHEEL)/interfaces/made
	mkdir -p $(@D) && rm -f $(@D)/*.configured && ln -sf $(abspath $(WHEEL_SOURCES)) $(@D)
	$(WITH_WHEEL_TOOLS) $(@D)/configure --cxx=$(WHEEL_COMPILER)-c++ --fc=no --mumps-mpi=no \
	  --blas=-l:libopenblas.so.0 --metis=-lmetis --mumps='-ldmumps_seq -lzmumps_seq' \
	  --architectures=$(WHEEL_ARCHITECTURES) \
	  --cuda=$(WHEEL)/tools/targets/x86_64-linux --cuda-math=$(WHEEL)/interfaces/targets/x86_64-linux
	@touch $@

ifeq ($(FLAVOR),wheel)
include packaging/wheel/contents.mk
endif

# `make install`, `make uninstall` and `make dist`. The build folder is laid out as a prefix, and no
# file in it names one, so installing is copying.
HEADERS = $(addprefix $(BUILD)/,$(wildcard include/*.h include/spargo/*.h))
PACKAGE_FILES = $(addprefix $(BUILD)/lib/,pkgconfig/spargo.pc $(if $(FC),pkgconfig/spargo-fortran.pc) \
  cmake/Spargo/SpargoConfig.cmake cmake/Spargo/SpargoConfigVersion.cmake)
FORTRAN_HEADERS = $(if $(FC),$(addprefix $(BUILD)/include/spargo/fortran/spargo.,f90 mod))
INSTALLED = $(patsubst $(BUILD)/%,%,$(COMMAND) $(LIBRARY).$(VERSION) $(LIBRARY).$(MAJOR) $(LIBRARY) \
  $(PLUGIN) $(BLAS_MODULE) $(MUMPS_MODULES) $(HEADERS) $(PACKAGE_FILES) $(FORTRAN_HEADERS) \
  $(FORTRAN_LIBRARY) $(wildcard $(PETSC_ADAPTER) $(OPENFOAM_ADAPTER)))
OWN_FOLDERS = include/spargo/fortran include/spargo lib/cmake/Spargo

.PHONY: install uninstall dist
product: $(HEADERS) $(PACKAGE_FILES) $(FORTRAN_HEADERS)

$(HEADERS): $(BUILD)/%: %
	@install -D -m 644 $< $@

$(FORTRAN_HEADERS): $(FORTRAN_LIBRARY)
	@install -D -m 644 $(BUILD)/fortran/$(@F) $@

$(PACKAGE_FILES): $(wildcard packaging/*) include/spargo/types.h
	@mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/; s/@MAJOR@/$(MAJOR)/' packaging/$(@F) >$@

# Through the environment, so that the shell takes any name as it is. tar replaces a file and does
# not write into it, which would crash the programs that have it loaded.
install uninstall: export TARGET = $(DESTDIR)$(PREFIX)
install: product
	umask 022 && mkdir -p "$$TARGET" && bash -o pipefail -c \
	  'tar -C $(BUILD) -c --mode=u+w,go=u-w $(INSTALLED) | tar -C "$$TARGET" -x --no-same-owner'

uninstall:
	cd "$$TARGET" && rm -f $(INSTALLED) $(addprefix lib/,$(notdir $(PETSC_ADAPTER) $(OPENFOAM_ADAPTER)))
	cd "$$TARGET" && for folder in $(OWN_FOLDERS); do \
	  [ ! -d $$folder ] || rmdir --ignore-fail-on-non-empty $$folder; done

dist:
	mkdir -p $(BUILD) && git ls-files >$(BUILD)/files
	tar -czf $(BUILD)/spargo-$(VERSION).tar.gz --owner=0 --group=0 \
	  --transform='s,^,spargo-$(VERSION)/,' --files-from=$(BUILD)/files

BUILD ?= build
CPPFLAGS = -I. -Iinclude -D_GNU_SOURCE -MMD -MP
CFLAGS = -std=c11 -O3 -g1 -Wall -Wextra -Wshadow -fPIC -fvisibility=hidden -fopenmp \
  -ffp-contract=fast -fcx-fortran-rules -fno-math-errno -fno-trapping-math
TYPES = 0 1 2 3
SOURCES = $(wildcard env/*.c base/*.c base/*/*.c cpu/*.c)
TYPED = $(wildcard cpu/typed/*.c)
OBJECTS = $(SOURCES:%.c=$(BUILD)/objects/%.o) $(foreach t,$(TYPES),$(TYPED:%.c=$(BUILD)/objects/%.$(t).o))

$(BUILD)/lib/libspargo.so: $(OBJECTS)
	@mkdir -p $(@D)
	mpicc -shared -fopenmp $^ -o $@ -lopenblas -lz -ldl -lm

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	mpicc $(CPPFLAGS) $(CFLAGS) -c $< -o $@

define typed_rule
$$(BUILD)/objects/%.$(1).o: %.c
	@mkdir -p $$(@D)
	mpicc $$(CPPFLAGS) $$(CFLAGS) -DSCALAR_TYPE=$(1) -c $$< -o $$@
endef
$(foreach t,$(TYPES),$(eval $(call typed_rule,$(t))))

-include $(OBJECTS:.o=.d)

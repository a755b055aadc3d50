# Builds in the optional module at USERMOD_DIR, whose micropython.mk includes this file. It links
# against ristretto255's objects. docs/native-module.md says what its folder holds.

# $(1) is the folder, $(2) the name and $(3) where the objects go.
define IBI_OPTIONAL_MODULE
$(2)_FLAG_FILES := $(1)/../ristretto255/cflags.txt $(wildcard $(1)/cflags.txt)
$(2)_FLAGS := $$(shell cat $$($(2)_FLAG_FILES)) -I$(3) -I$(1)/src -I$(1)/../ristretto255/src -fno-lto
$(2)_NEEDS := $(wildcard $(1)/src/*.h $(1)/../ristretto255/src/*.h) $$($(2)_FLAG_FILES)
$(2)_OBJECTS := $(patsubst $(1)/src/%.c,$(3)/%.o,$(wildcard $(1)/src/*.c))

SRC_USERMOD_C += $(1)/binding.c
PY_O += $$($(2)_OBJECTS) $(3)/$(2)_tables.o $(3)/$(2)_kernels.o

$(3)/$(2)_tables.c: $(wildcard $(1)/*.py $(1)/*/*.py $(1)/../ristretto255/generators/*.py)
	$$(Q)$$(PYTHON) $(1)/generate_$(2).py $(3)

$(3)/$(2)_kernels.S: $(3)/$(2)_tables.c ;

$$($(2)_OBJECTS): $(3)/%.o: $(1)/src/%.c $$($(2)_NEEDS) $(3)/$(2)_tables.c
	$$(Q)$$(CC) $$(CFLAGS) $$($(2)_FLAGS) -c -o $$@ $$<

$(3)/$(2)_tables.o: $(3)/$(2)_tables.c $$($(2)_NEEDS)
	$$(Q)$$(CC) $$(CFLAGS) $$($(2)_FLAGS) -c -o $$@ $$<

$(3)/$(2)_kernels.o: $(3)/$(2)_kernels.S $$($(2)_NEEDS)
	$$(Q)$$(CC) $$(CFLAGS) $$($(2)_FLAGS) -c -o $$@ $$<
endef

# The rules must not become the port's default goal.
IBI_GOAL := $(.DEFAULT_GOAL)
IBI_NAME := $(notdir $(USERMOD_DIR))
$(eval $(call IBI_OPTIONAL_MODULE,$(USERMOD_DIR),$(IBI_NAME),$(BUILD)/r255/$(IBI_NAME)))
.DEFAULT_GOAL := $(IBI_GOAL)

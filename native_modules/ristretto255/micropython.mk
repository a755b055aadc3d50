# USER_C_MODULES for ports that build with make. src/config.h explains R255_SMALL=1 and
# R255_COMB_IN_RAM=1.
R255_DIR := $(USERMOD_DIR)
R255_BUILD := $(BUILD)/r255
R255_FLAG_FILES := $(R255_DIR)/cflags.txt $(if $(R255_SMALL),$(R255_DIR)/cflags-small.txt)
R255_FLAGS := $(shell cat $(R255_FLAG_FILES)) -I$(R255_DIR)/src
R255_FLAGS += $(if $(R255_COMB_IN_RAM),-DR255_COMB_IN_RAM)
R255_HEADERS := $(wildcard $(R255_DIR)/src/*.h) $(R255_FLAG_FILES)
R255_OBJECTS := $(patsubst $(R255_DIR)/src/%.c,$(R255_BUILD)/%.o,$(wildcard $(R255_DIR)/src/*.c))

SRC_USERMOD_C += $(R255_DIR)/binding.c
PY_O += $(R255_OBJECTS) $(R255_BUILD)/r255_tables.o $(R255_BUILD)/r255_kernels.o

# The rules below must not become the port's default goal.
R255_GOAL := $(.DEFAULT_GOAL)

# The arithmetic has flags of its own, which come last and so win over the port's.
R255_COMPILE = $(Q)$(CC) $(CFLAGS) $(R255_FLAGS) -fno-lto -c -o $@ $<

$(R255_BUILD)/r255_tables.c: $(R255_DIR)/generate.py $(wildcard $(R255_DIR)/generators/*.py)
	$(Q)$(PYTHON) $< $(@D)

$(R255_OBJECTS): $(R255_BUILD)/%.o: $(R255_DIR)/src/%.c $(R255_HEADERS) $(R255_BUILD)/r255_tables.c
	$(R255_COMPILE)

$(R255_BUILD)/r255_tables.o: $(R255_BUILD)/r255_tables.c $(R255_HEADERS)
	$(R255_COMPILE)

$(R255_BUILD)/r255_kernels.S: $(R255_BUILD)/r255_tables.c ;

$(R255_BUILD)/r255_kernels.o: $(R255_BUILD)/r255_kernels.S $(R255_HEADERS)
	$(R255_COMPILE)

.DEFAULT_GOAL := $(R255_GOAL)

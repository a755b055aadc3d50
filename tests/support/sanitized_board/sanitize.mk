# Read after the unix port's Makefile. SANITIZED is this folder.
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all
# The collector scans the real stack, so locals must stay on it.
CFLAGS += $(SANITIZERS) --param asan-use-after-return=0
LDFLAGS += $(SANITIZERS) -Wl,--wrap=gc_alloc,--wrap=gc_realloc,--wrap=gc_free

# MicroPython hands memcpy a null pointer with a length of 0. Our own code gets no such leave.
$(PY_CORE_O) $(PY_EXTMOD_O): CFLAGS += -fno-sanitize=nonnull-attribute

# The collector reads and clears whole blocks, fences included.
$(BUILD)/py/gc.o: CFLAGS += -O2 -fno-sanitize=all -fno-tree-loop-distribute-patterns \
	-Dmemset=unchecked_memset -Dmemcpy=unchecked_memcpy

$(BUILD)/$(PROG): $(BUILD)/fences.o
$(BUILD)/fences.o: $(SANITIZED)/fences.c
	$(CC) -O1 -fno-tree-loop-distribute-patterns -Wall -Wextra -Werror -c -o $@ $<

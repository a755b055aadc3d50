// To ASan, MicroPython's heap is one array, and an overrun from one object to the next is legal.
// These wrappers put poisoned bytes behind every allocation, and poison what is freed by hand.
#include <sanitizer/asan_interface.h>
#include <stdbool.h>
#include <stddef.h>

#define FENCE 16

size_t gc_nbytes(const void *block);
void *__real_gc_alloc(size_t size, unsigned flags);
void *__real_gc_realloc(void *block, size_t size, bool may_move);
void __real_gc_free(void *block);

static void *fenced(char *block, size_t size) {
    if (block) {
        __asan_unpoison_memory_region(block, size);
        __asan_poison_memory_region(block + size, gc_nbytes(block) - size);
    }
    return block;
}

static size_t with_fence(size_t size) {
    return size == 0 || size + FENCE < size ? size : size + FENCE;
}

void *__wrap_gc_alloc(size_t size, unsigned flags) {
    return fenced(__real_gc_alloc(with_fence(size), flags), size);
}

void *__wrap_gc_realloc(void *block, size_t size, bool may_move) {
    return fenced(__real_gc_realloc(block, with_fence(size), may_move), size);
}

void __wrap_gc_free(void *block) {
    __asan_poison_memory_region(block, gc_nbytes(block));
    __real_gc_free(block);
}

void *unchecked_memset(void *to, int byte, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((char *)to)[i] = (char)byte;
    }
    return to;
}

void *unchecked_memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((char *)to)[i] = ((const char *)from)[i];
    }
    return to;
}

// The emulator shows a crash's last lines, and the summary must be among them.
const char *__asan_default_options(void) {
    return "detect_leaks=0:print_legend=0";
}

#include "ct.h"

#include "r255.h"

void ct_move(uint32_t *r, const uint32_t *a, size_t words, ct_mask mask) {
    for (size_t i = 0; i < words; i++) {
        r[i] ^= (r[i] ^ a[i]) & mask;
    }
}

bool r255_equal(const uint8_t *a, const uint8_t *b, size_t size) {
    uint32_t difference = 0;
    for (size_t i = 0; i < size; i++) {
        difference = ct_opaque(difference | (a[i] ^ b[i]));
    }
    return ct_is_zero(difference) & 1;
}

void r255_wipe(void *buffer, size_t size) {
    volatile uint8_t *bytes = buffer;
    for (size_t i = 0; i < size; i++) {
        bytes[i] = 0;
    }
}

#if !R255_KERNELS
R255_NOINLINE void r255_burn_stack(size_t bytes) {
    volatile uint32_t *words = __builtin_alloca(bytes);
    for (size_t i = 0; i < bytes / 4; i++) {
        words[i] = 0;
    }
}
#endif

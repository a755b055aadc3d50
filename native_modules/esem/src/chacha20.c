#include "chacha20.h"

#include "mix.h"

#if ESEM_KERNELS
R255_INLINE void rounds(uint32_t *out, const uint32_t *start) {
    KERNEL_2(chacha20, out, start);
}
#else
R255_INLINE void rounds(uint32_t *out, const uint32_t *start) {
    uint32_t v[16];
    copy_words(v, start, 16);
    R255_ROLLED
    for (int round = 0; round < 10; round++) {
        UNROLLED
        for (int i = 0; i < 8; i++) {
            mix_half(v, i, 0, 32 - 16, 32 - 12);
            mix_half(v, i, 0, 32 - 8, 32 - 7);
        }
    }
    copy_words(out, v, 16);
}
#endif

void esem_chacha20(uint32_t out[16], const uint32_t key[8], const uint32_t input[4], bool whole) {
    uint32_t start[16];
    start[0] = 0x61707865, start[1] = 0x3320646e; // "expand 32-byte k"
    start[2] = 0x79622d32, start[3] = 0x6b206574;
    copy_words(start + 4, key, 8);
    copy_words(start + 12, input, 4);
    rounds(out, start);
    UNROLLED
    for (int i = 0; i < 8; i++) {
        out[i] += start[i];
    }
    for (int i = 8; whole && i < 16; i++) {
        out[i] += start[i];
    }
}

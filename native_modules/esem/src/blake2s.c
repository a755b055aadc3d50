#include "blake2s.h"

#include "mix.h"

// The state starts as `h` and the second half of v, and ends in v.
#if ESEM_KERNELS
R255_INLINE void rounds(uint32_t *v, const uint32_t *block, const uint32_t *h) {
    KERNEL_3(blake2s, v, block, h);
}
#else
R255_INLINE void rounds(uint32_t *v, const uint32_t *block, const uint32_t *h) {
    copy_words(v, h, 8);
    R255_ROLLED
    for (int round = 0; round < 10; round++) {
        const uint8_t *order = esem_blake2s_schedule[round];
        UNROLLED
        for (int i = 0; i < 8; i++) {
            mix_half(v, i, block[order[2 * i]], 16, 12);
            mix_half(v, i, block[order[2 * i + 1]], 8, 7);
        }
    }
}
#endif

void esem_blake2s_block(blake2s_state *out, const blake2s_state *in, const uint32_t block[16],
                        size_t count, ct_mask is_last) {
    uint32_t v[16];
    copy_words(v + 8, esem_blake2s_iv.word, 8);
    v[12] ^= (uint32_t)count;
    v[13] ^= (uint32_t)(count >> 16 >> 16);
    v[14] ^= is_last;
    rounds(v, block, in->word);
    UNROLLED
    for (int i = 0; i < 8; i++) {
        out->word[i] = in->word[i] ^ v[i] ^ v[8 + i];
    }
}

void esem_blake2s_key(blake2s_state *out, const uint8_t key[32]) {
    uint32_t block[16];
    limbs_load(block, key);
    for (int i = 0; i < 8; i++) {
        block[8 + i] = 0;
        out->word[i] = esem_blake2s_iv.word[i];
    }
    out->word[0] ^= 0x01012020; // no tree; 32 bytes of key, and 32 of digest
    esem_blake2s_block(out, out, block, 64, 0);
}

// The working variables h to a stand just before the 80 words of the message schedule, and slide
// over it: a round's new a replaces the word that it used, so no variable is ever copied.
#include "sha512.h"

#include "kernel.h"

typedef union {
    word64 words[88];
    uint8_t bytes[88 * 8];
} work_array;

#define BLOCK 8 // the index of the block's first word

#if R255_WIDE || R255_M0PLUS
R255_INLINE word64 add(word64 a, word64 b) {
    uint64_t sum = ((uint64_t)a.high << 32 | a.low) + ((uint64_t)b.high << 32 | b.low);
    return (word64){(uint32_t)sum, (uint32_t)(sum >> 32)};
}
#else
R255_INLINE word64 add(word64 a, word64 b) {
    uint32_t carry = ((a.low & b.low) + ((a.low ^ b.low) >> 1)) >> 31; // the top bit of the mean
    return (word64){a.low + b.low, a.high + b.high + carry};
}
#endif

#if R255_M33 || R255_M0PLUS
static R255_NOINLINE void rounds(word64 *v) {
    KERNEL_2(sha512_rounds, v, r255_sha512_rounds);
}
#else
R255_INLINE word64 rotate(word64 x, int count) {
    uint32_t low = count < 32 ? x.low : x.high, high = count < 32 ? x.high : x.low;
    count %= 32;
    return (word64){low >> count | high << (32 - count), high >> count | low << (32 - count)};
}

R255_INLINE word64 mix(word64 x, int first, int second, word64 third) {
    word64 a = rotate(x, first), b = rotate(x, second);
    return (word64){a.low ^ b.low ^ third.low, a.high ^ b.high ^ third.high};
}

R255_INLINE word64 big_sigma(word64 x, int first, int second, int third) {
    return mix(x, first, second, rotate(x, third));
}

R255_INLINE word64 small_sigma(word64 x, int first, int second, int shift) {
    return mix(x, first, second, (word64){rotate(x, shift).low, x.high >> shift});
}

// Each bit of x chooses y's or z's.
R255_INLINE word64 choose(word64 x, word64 y, word64 z) {
    return (word64){z.low ^ (x.low & (y.low ^ z.low)), z.high ^ (x.high & (y.high ^ z.high))};
}

static void rounds(word64 *v) {
    for (word64 *w = v + BLOCK; w != v + BLOCK + 64; w++) {
        w[16] =
            add(add(w[0], w[9]), add(small_sigma(w[1], 1, 8, 7), small_sigma(w[14], 19, 61, 6)));
    }
    for (int i = 0; i < 80; i++, v++) {
        word64 a = v[7], b = v[6], e = v[3];
        word64 t = add(add(v[0], v[BLOCK]), r255_sha512_rounds[i]);
        t = add(t, add(big_sigma(e, 14, 18, 41), choose(e, v[2], v[1])));
        v[4] = add(v[4], t);
        word64 majority = choose((word64){a.low ^ b.low, a.high ^ b.high}, v[5], b);
        v[BLOCK] = add(t, add(big_sigma(a, 28, 34, 39), majority));
    }
}
#endif

static R255_NOINLINE void clear_block(work_array *work) {
    R255_UNROLL_WARM
    for (int i = 0; i < 16; i++) {
        work->words[BLOCK + i] = (word64){0, 0};
    }
}

static void compress(word64 state[8], work_array *work) {
    for (int i = 0; i < 8; i++) {
        work->words[7 - i] = state[i];
    }
    rounds(work->words);
    for (int i = 0; i < 8; i++) {
        state[i] = add(state[i], work->words[87 - i]);
    }
}

R255_INLINE uint32_t swap_bytes(uint32_t x) {
#if R255_M33 || R255_M0PLUS
    return __builtin_bswap32(x);
#else
    // Hidden from the compiler, which would recognise it and call libgcc.
    return ct_opaque(x << 24 | (x & 0xff00) << 8) | (x >> 8 & 0xff00) | x >> 24;
#endif
}

void sha512_parts(uint32_t out[16], const r255_span *parts, size_t count) {
    word64 state[8];
    work_array work;
    uint8_t *block = work.bytes + 8 * BLOCK;
    uint32_t total = 0, filled = 0;
    for (int i = 0; i < 8; i++) {
        state[i] = r255_sha512_initial[i];
    }
    clear_block(&work);

    // The message is big-endian and the core is not: byte i of a word goes to place i ^ 7.
    for (; count; count--, parts++) {
        const uint8_t *data = parts->data;
        total += (uint32_t)parts->size;
        for (size_t left = parts->size; left;) {
            uint32_t end = left < 128 - filled ? filled + (uint32_t)left : 128;
            left -= end - filled;
            do {
                block[filled ^ 7] = *data++;
            } while (++filled != end);
            if (filled == 128) {
                compress(state, &work);
                clear_block(&work);
                filled = 0;
            }
        }
    }
    block[filled ^ 7] = 0x80;
    if (filled >= 112) {
        compress(state, &work);
        clear_block(&work);
    }
    work.words[BLOCK + 15] = (word64){total << 3, total >> 29};
    compress(state, &work);

    for (int i = 0; i < 8; i++) {
        out[2 * i] = swap_bytes(state[i].high);
        out[2 * i + 1] = swap_bytes(state[i].low);
    }
}

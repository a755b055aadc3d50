// Each entry point works in a function of its own, and then clears the stack that it used.
#include "esem.h"

#include "chacha20.h"
#include "mix.h"

#define WORK_STACK (ESEM_STACK - 64)

enum { ESEM_TABLE = 1024, ESEM_DRAWS = 18, ESEM2_DRAWS = 40 };

// A sum of up to 120 scalars of 252 bits.
typedef struct {
    sc low;
    uint32_t high;
} nonce;

// PRF(key; input), cut to 252 bits, in the first eight words.
R255_INLINE void prf_scalar(uint32_t out[16], const uint32_t key[8], const uint32_t input[4]) {
    esem_chacha20(out, key, input, false);
    out[7] &= 0x0fffffff;
}

static void table_scalar(uint32_t out[16], const uint32_t key[8], uint32_t index) {
    uint32_t input[4];
    input[0] = index, input[1] = input[2] = input[3] = 0;
    prf_scalar(out, key, input);
}

static R255_NOINLINE void add(nonce *r, const uint32_t term[8]) {
    uint32_t carry = 0;
    UNROLLED
    for (int i = 0; i < 8; i++) {
        r->low.limb[i] = limb_add(r->low.limb[i], term[i], &carry);
    }
    r->high += carry;
}

// A number below `bound`. What it leaves in the word serves the next draw.
R255_INLINE uint32_t draw(uint32_t *word, uint32_t bound) {
    word64 product = limb_mul(*word, bound);
    *word = product.low;
    return product.high;
}

// The three shares stay below 2^254.
static R255_NOINLINE void direct_nonce(sc *r, const uint32_t keys[][8], const uint32_t x[4]) {
    uint32_t terms[3 * 8 + 8], first = 0, second = 0; // each block's spare half is overwritten
    for (int j = 0; j < ESEM_HELPERS; j++) {
        prf_scalar(terms + 8 * j, keys[j], x);
    }
    R255_UNROLL_WARM
    for (int i = 0; i < 8; i++) {
        r->limb[i] = limb_add(limb_add(terms[i], terms[8 + i], &first), terms[16 + i], &second);
    }
}

// Floyd's sampling: an index that was drawn before gives way to bound - 1, which cannot have been.
static R255_NOINLINE void add_esem_share(nonce *r, const uint32_t keys[2][8], const uint32_t x[4]) {
    uint32_t words[16], term[16], chosen[ESEM_DRAWS];
    esem_chacha20(words, keys[0], x, true);
    for (uint32_t i = 0; i < ESEM_DRAWS; i++) {
        uint32_t bound = ESEM_TABLE - ESEM_DRAWS + 1 + i, index = draw(&words[i / 2], bound);
        uint32_t repeated = 0; // in its top bit
        for (uint32_t j = 0; j < i; j++) {
            repeated |= ct_opaque(chosen[j] ^ index) - 1;
        }
        chosen[i] = index ^ ((index ^ (bound - 1)) & ct_is_negative(repeated));
        table_scalar(term, keys[1], chosen[i]);
        add(r, term);
    }
}

// The same sampling. The indices show in the addresses of the table, and so may in those of `seen`.
static R255_NOINLINE void add_esem2_share(nonce *r, const uint32_t key[8], const sc *table,
                                          const uint32_t x[4]) {
    uint32_t words[16], seen[ESEM2_TABLE / 32], *word = words, left = 3;
    esem_chacha20(words, key, x, true);
    seen[0] = seen[1] = seen[2] = seen[3] = 0;
    for (uint32_t bound = ESEM2_TABLE - ESEM2_DRAWS + 1; bound <= ESEM2_TABLE; bound++) {
        uint32_t index = draw(word, bound);
        index ^= (index ^ (bound - 1)) & ct_from_bit(seen[index / 32] >> index % 32 & 1);
        seen[index / 32] |= (uint32_t)1 << index % 32;
        add(r, table[index].limb);
        if (--left == 0) {
            word++, left = 3;
        }
    }
}

// The two may not overlap. Volatile, so that the compiler cannot read a byte a second time.
static R255_NOINLINE void copy(uint8_t *to, const volatile uint8_t *from, size_t size) {
    size_t i = 0;
    if ((((uintptr_t)to | (uintptr_t)from) & 3) == 0) {
        for (; i != (size & ~(size_t)3); i += 4) {
            *(uint32_t *)(to + i) = *(const volatile uint32_t *)(from + i);
        }
    }
    for (; i != size; i++) {
        to[i] = from[i];
    }
}

// `tail` has what the whole blocks left of a message of `size` bytes, room for the ending, and
// zeros to the end of a block.
static void finish(blake2s_state *out, const blake2s_state *in, uint32_t *tail, size_t size,
                   const uint32_t ending[4]) {
    size_t rest = size % 64;
    if (rest % 4 == 0) {
        copy_words(tail + rest / 4, ending, 4);
    } else {
        copy((uint8_t *)tail + rest, (const uint8_t *)ending, 16);
    }
    if (rest > 48) {
        esem_blake2s_block(out, in, tail, 64 + size - rest + 64, 0);
        in = out, tail += 16;
    }
    esem_blake2s_block(out, in, tail, 64 + size + 16, ~(ct_mask)0);
}

// x = H(k; message, fresh) and e = H(sid; message, x). Both hashes read one copy of the message:
// one x with two values of e would give away the key.
static R255_NOINLINE void hash(blake2s_state *x, blake2s_state *e, esem_signer *signer,
                               const uint8_t *message, size_t size) {
    const blake2s_state *for_x = &signer->nonce_hash, *for_e = &signer->challenge_hash;
    uint32_t block[32];
    for (size_t done = 64; done <= size; done += 64, message += 64) {
        copy((uint8_t *)block, message, 64);
        esem_blake2s_block(x, for_x, block, 64 + done, 0);
        esem_blake2s_block(e, for_e, block, 64 + done, 0);
        for_x = x, for_e = e;
    }
    for (size_t i = size % 64 / 4, end = size % 64 > 48 ? 32 : 16; i != end; i++) {
        block[i] = 0;
    }
    copy((uint8_t *)block, message, size % 64);
    finish(x, for_x, block, size, signer->fresh);
    signer->fresh[0]++;
    finish(e, for_e, block, size, x->word);
}

R255_INLINE void set_small(sc *r, uint32_t value) {
    UNROLLED
    for (int i = 0; i < 8; i++) {
        r->limb[i] = i ? 0 : value;
    }
}

static R255_NOINLINE bool sign(uint8_t *out, esem_signer *signer, const uint8_t *message,
                               size_t size) {
    const volatile uint32_t *live_tag = &signer->tag;
    uint32_t tag = *live_tag;
    blake2s_state x, e;
    nonce r;
    hash(&x, &e, signer, message, size);
    if (tag == ESEM_TAG || tag == ESEM2_TAG) {
        sc high;
        set_small(&r.low, 0);
        r.high = 0;
        for (int j = 0; j < ESEM_HELPERS; j++) {
            if (tag == ESEM_TAG) {
                add_esem_share(&r, &signer->keys[2 * j], x.word);
            } else {
                add_esem2_share(&r, signer->keys[2 * j], signer->table + j * ESEM2_TABLE, x.word);
            }
        }
        set_small(&high, r.high);
        sc_mul_add(&r.low, &high, &r255_sc_2_256, &r.low);
    } else {
        direct_nonce(&r.low, signer->keys, x.word);
    }
    sc_mul_add(&r.low, (const sc *)&e, &signer->minus_s, &r.low);

    // Another core or an interrupt may have wiped the signer meanwhile. A signature made with
    // half of its secrets could give away the other half.
    __asm__ volatile("" ::: "memory");
    bool intact = tag != 0 && *live_tag == tag;
    if (!intact) {
        set_small(&r.low, 0);
        set_small((sc *)&x, 0);
    }
    copy(out, (const uint8_t *)x.word, 16);
    limbs_store(out + 16, r.low.limb);
    return intact;
}

bool esem_sign(uint8_t out[48], esem_signer *signer, const uint8_t *message, size_t size) {
    bool intact = sign(out, signer, message, size);
    BURN(WORK_STACK);
    return intact;
}

static R255_NOINLINE bool prepare(esem_signer *signer, uint32_t tag, const esem_secrets *secrets) {
    sc s;
    signer->tag = tag;
    copy((uint8_t *)signer->fresh, secrets->fresh, 16);
    limbs_load(s.limb, secrets->s);
    set_small(&signer->minus_s, 0);
    sc_sub(&signer->minus_s, &signer->minus_s, &s);
    esem_blake2s_key(&signer->nonce_hash, secrets->k);
    esem_blake2s_key(&signer->challenge_hash, secrets->sid);
    for (size_t i = 0; i < esem_key_count(tag); i++) {
        limbs_load(signer->keys[i], secrets->keys[i]);
    }
    for (uint32_t i = 0; tag == ESEM2_TAG && i < ESEM_HELPERS * ESEM2_TABLE; i++) {
        uint32_t term[16];
        table_scalar(term, signer->keys[2 * (i / ESEM2_TABLE) + 1], i % ESEM2_TABLE);
        limbs_load(signer->table[i].limb, (const uint8_t *)term);
    }
    return sc_is_canonical(&s) & 1;
}

bool esem_new(esem_signer *signer, uint32_t tag, const esem_secrets *secrets) {
    bool canonical = prepare(signer, tag, secrets);
    BURN(WORK_STACK);
    return canonical;
}

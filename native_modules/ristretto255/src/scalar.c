#include "scalar.h"

#include "kernel.h"

#define ORDER (r255_sc_order.limb)

ct_mask sc_is_canonical(const sc *a) {
    sc difference;
    return limbs_sub(difference.limb, a->limb, ORDER);
}

// r = r mod L, for r below 2L.
static void reduce_once(sc *r) {
    sc less;
    ct_mask too_large = ~limbs_sub(less.limb, r->limb, ORDER);
    R255_UNROLL_HOT
    for (int i = 0; i < 8; i++) {
        r->limb[i] ^= (r->limb[i] ^ less.limb[i]) & too_large;
    }
}

void sc_sub(sc *r, const sc *a, const sc *b) {
    limbs_add(r->limb, r->limb, ORDER, limbs_sub(r->limb, a->limb, b->limb));
}

void sc_add(sc *r, const sc *a, const sc *b) {
    limbs_add(r->limb, a->limb, b->limb, ~(ct_mask)0);
    reduce_once(r);
}

void sc_half(sc *r, const sc *a) {
    limbs_add(r->limb, a->limb, ORDER, ct_from_bit(a->limb[0] & 1));
    for (int i = 0; i < 7; i++) {
        r->limb[i] = r->limb[i] >> 1 | r->limb[i + 1] << 31;
    }
    r->limb[7] >>= 1;
}

// x[0..7] = a * b + x[0..3] + c, for operands of four limbs. That cannot overflow. No aliasing.
#if R255_M0PLUS
R255_INLINE void multiply_add_128(uint32_t *x, const uint32_t *a, const uint32_t *b,
                                  const uint32_t *c) {
    KERNEL_4(multiply_add_128, x, a, b, c);
}
#else
#if R255_M33 && !defined(R255_SMALL)
R255_INLINE
#else
static R255_NOINLINE
#endif
void multiply_add_128(uint32_t *restrict x, const uint32_t *a, const uint32_t *b,
                      const uint32_t *c) {
    uint32_t window[4] = {c[0], c[1], c[2], c[3]};
    R255_UNROLL_HOT
    for (int i = 0; i < 4; i++) {
        x[i] = limb_mul_add(a[i], b[0], x[i], &window[0]);
#pragma GCC unroll 3
        for (int j = 1; j < 4; j++) {
            window[j - 1] = limb_mul_add(a[i], b[j], window[j - 1], &window[j]);
        }
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        x[4 + i] = window[i];
    }
}
#endif

R255_INLINE void copy_128(uint32_t *r, const uint32_t *a) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        r[i] = a[i];
    }
}

// r = a + b on four limbs. The sum must fit.
R255_INLINE void add_128(uint32_t *r, const uint32_t *a, const uint32_t *b) {
    uint32_t carry = 0;
    R255_UNROLL_WARM
    for (int i = 0; i < 4; i++) {
        r[i] = limb_add(a[i], b[i], &carry);
    }
}

// Splits x at bit 255. `high` gets the complement of the upper part, but for its top `spare` bits,
// which are known to be zero.
R255_INLINE void split(uint32_t *high, uint32_t *x, int limbs, int spare) {
    R255_UNROLL_WARM
    for (int i = 0; i < limbs; i++) {
        high[i] = ~(x[7 + i] >> 31 | x[8 + i] << 1);
    }
    high[limbs - 1] &= 0xffffffff >> spare;
    x[7] &= 0x7fffffff;
}

// 2^255 is -8c and 2^252 is -c, so an upper part folds down negated. Its complement is multiplied
// instead, which keeps every value positive; r255_sc_fold_bias cancels what the three add.
void sc_mul_add(sc *r, const sc *a, const sc *b, const sc *c) {
    static const uint32_t zero[4] = {0};
    const uint32_t *eight_c = r255_sc_8c.limb, *bias = r255_sc_fold_bias.limb;
    uint32_t x[16], high[8], middle[4];

    // x = a * b + c < 2^509.
    copy_128(x, c->limb);
    multiply_add_128(x, a->limb, b->limb, zero);
    multiply_add_128(x + 4, a->limb, b->limb + 4, c->limb + 4);
    copy_128(middle, x + 8);
    multiply_add_128(x + 4, a->limb + 4, b->limb, zero);
    multiply_add_128(x + 8, a->limb + 4, b->limb + 4, middle);

    // 8c < 2^127.4 and the bias is below L, so this leaves x < 2^381.4 + 2^256.
    split(high, x, 8, 2);
    add_128(middle, x + 4, bias + 4);
    multiply_add_128(x, high, eight_c, bias);
    multiply_add_128(x + 4, high + 4, eight_c, middle);

    // x < 2^254.4 + 2^255 < 2^256.
    split(high, x, 4, 1);
    copy_128(middle, x + 4);
    multiply_add_128(x, high, eight_c, zero);
    add_128(x + 4, x + 4, middle);

    // r < 2^252 + 15c < 2L.
    uint32_t top = ~x[7] >> 28, carry = 0;
    x[7] &= 0x0fffffff;
    R255_UNROLL_WARM
    for (int i = 0; i < 8; i++) {
        r->limb[i] = limb_mul_add(top, i < 4 ? ORDER[i] : 0, x[i], &carry);
    }
    reduce_once(r);
}

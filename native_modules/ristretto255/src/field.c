// Field operations that every back end shares.
#include "field.h"

// Calls that save the registers, for code whose size matters more than its speed.
static R255_NOINLINE void mul(fe *r, const fe *a, const fe *b) {
    fe_mul(r, a, b);
}

void fe_copy(fe *r, const fe *a) {
    limbs_load(r->limb, (const uint8_t *)a->limb);
}

void fe_negate(fe *r, const fe *a) {
    fe_sub(r, &r255_fe_zero, a);
}

void fe_negate_if(fe *r, ct_mask mask) {
    fe negated;
    fe_negate(&negated, r);
    fe_move_if(r, &negated, mask);
}

void fe_abs(fe *r) {
    fe_negate_if(r, fe_is_negative(r));
}

// r = (a mod 2^255) + small.
static void add_to_255_bits(fe *r, const fe *a, uint32_t small) {
    R255_UNROLL_WARM
    for (int i = 0; i < 7; i++) {
        r->limb[i] = limb_add(a->limb[i], 0, &small);
    }
    r->limb[7] = (a->limb[7] & 0x7fffffff) + small;
}

void fe_reduce(fe *r, const fe *a) {
    // With bit 255 folded, x is below 2^255 + 19, and x + 19 reaches 2^255 exactly if x >= p.
    fe shifted;
    uint32_t folded = 19 & ct_is_negative(a->limb[7]);
    add_to_255_bits(&shifted, a, folded + 19);
    add_to_255_bits(r, a, folded + (19 & ct_is_negative(shifted.limb[7])));
    r->limb[7] &= 0x7fffffff;
}

void fe_encode(uint8_t bytes[32], const fe *a) {
    fe reduced;
    fe_reduce(&reduced, a);
    limbs_store(bytes, reduced.limb);
}

ct_mask fe_is_zero(const fe *a) {
    fe reduced;
    uint32_t bits = 0;
    fe_reduce(&reduced, a);
    for (int i = 0; i < 8; i++) {
        bits |= reduced.limb[i];
    }
    return ct_is_zero(bits);
}

ct_mask fe_is_negative(const fe *a) {
    fe reduced;
    fe_reduce(&reduced, a);
    return ct_from_bit(reduced.limb[0] & 1);
}

ct_mask fe_equal(const fe *a, const fe *b) {
    fe difference;
    fe_sub(&difference, a, b);
    return fe_is_zero(&difference);
}

// r = a^(2^squarings) * b, for one squaring or more.
static R255_NOINLINE void square_then_mul(fe *r, const fe *a, int squarings, const fe *b) {
    fe t;
    fe_sqr(&t, a);
    while (--squarings) {
        fe_sqr(&t, &t);
    }
    fe_mul(r, &t, b);
}

// r = a^((p - 5) / 8) = a^(2^252 - 3). Each comment counts the ones in an exponent 2^n - 1.
static void pow_p58(fe *r, const fe *a) {
    fe x, y;
    square_then_mul(&x, a, 1, a);     // 2
    square_then_mul(&y, &x, 2, &x);   // 4
    square_then_mul(&x, &y, 1, a);    // 5
    square_then_mul(&y, &x, 5, &x);   // 10
    square_then_mul(&y, &y, 10, &y);  // 20
    square_then_mul(&x, &y, 5, &x);   // 25
    square_then_mul(&y, &x, 25, &x);  // 50
    square_then_mul(&y, &y, 50, &y);  // 100
    square_then_mul(&x, &y, 25, &x);  // 125
    square_then_mul(&x, &x, 125, &x); // 250
    square_then_mul(r, &x, 2, a);
}

ct_mask fe_sqrt_ratio(fe *r, const fe *u, const fe *v) {
    // u (uv)^((p - 5) / 8) differs from the RFC's candidate by a fourth root of unity that changes
    // v r^2 / u only in sign, and the rest corrects for that.
    fe check, t;
    mul(&t, u, v);
    pow_p58(r, &t);
    mul(r, r, u);
    square_then_mul(&check, r, 1, v);

    ct_mask correct = fe_equal(&check, u);
    fe_negate(&t, u);
    ct_mask flipped = fe_equal(&check, &t);
    mul(&t, &t, &r255_fe_sqrt_m1);
    ct_mask flipped_i = fe_equal(&check, &t);

    mul(&t, r, &r255_fe_sqrt_m1);
    fe_move_if(r, &t, flipped | flipped_i);
    fe_abs(r);
    return correct | flipped;
}

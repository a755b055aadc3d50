// The base field, in Montgomery form with R = 2^(32 LIMBS). Everything runs in constant time, takes
// and gives values below p unless it says otherwise, and lets an output alias an input of its type.
#ifndef PAIRING_FP_H
#define PAIRING_FP_H

#include "curve.h"

typedef struct {
    uint32_t limb[LIMBS];
} fp;

// A product that is not yet reduced: below pR, and taken modulo pR.
typedef struct {
    uint32_t limb[2 * LIMBS];
} fp_wide;

// FP_P, FP_ONE, FP_R2, FP_P_MINUS_2 and FP_P_INVERSE, which is -1/p modulo 2^32.
#include "field_constants.h"

// r = a + (b & mask) or a - b, on n limbs. They return the carry or the borrow.
PRIVATE uint32_t words_add(uint32_t *r, const uint32_t *a, const uint32_t *b, ct_mask mask, int n) {
    uint32_t carry = 0;
    for (int i = 0; i < n; i++) {
        r[i] = limb_add(a[i], b[i] & mask, &carry);
    }
    return carry;
}

PRIVATE ct_mask words_sub(uint32_t *r, const uint32_t *a, const uint32_t *b, int n) {
    uint32_t carry = 1;
    for (int i = 0; i < n; i++) {
        r[i] = limb_add(a[i], ~b[i], &carry);
    }
    return ct_opaque(carry - 1);
}

// There is no memcpy, so a structure is copied with this, and never assigned.
PRIVATE void words_copy(void *r, const void *a, size_t bytes) {
    for (size_t i = 0; i < bytes / 4; i++) {
        ((uint32_t *)r)[i] = ((const uint32_t *)a)[i];
    }
}

PRIVATE void words_clear(void *r, size_t bytes) {
    for (size_t i = 0; i < bytes / 4; i++) {
        ((volatile uint32_t *)r)[i] = 0;
    }
}

// r = a where the mask is set.
PRIVATE void words_move(void *r, const void *a, size_t bytes, ct_mask mask) {
    for (size_t i = 0; i < bytes / 4; i++) {
        ((uint32_t *)r)[i] ^= (((uint32_t *)r)[i] ^ ((const uint32_t *)a)[i]) & mask;
    }
}

PRIVATE ct_mask words_are_zero(const void *a, size_t bytes) {
    uint32_t any = 0;
    for (size_t i = 0; i < bytes / 4; i++) {
        any |= ((const uint32_t *)a)[i];
    }
    return ct_is_zero(any);
}

PRIVATE ct_mask words_equal(const void *a, const void *b, size_t bytes) {
    uint32_t any = 0;
    for (size_t i = 0; i < bytes / 4; i++) {
        any |= ((const uint32_t *)a)[i] ^ ((const uint32_t *)b)[i];
    }
    return ct_is_zero(any);
}

// For any element of the tower, or point.
#define COPY(r, a) words_copy(r, a, sizeof *(r))
#define CLEAR(r) words_clear(r, sizeof *(r))
#define MOVE(r, a, mask) words_move(r, a, sizeof *(r), mask)
#define IS_ZERO(a) words_are_zero(a, sizeof *(a))
#define EQUAL(a, b) words_equal(a, b, sizeof *(a))

PRIVATE void subtract_p_once(uint32_t *r) {
    words_add(r, r, FP_P.limb, words_sub(r, r, FP_P.limb, LIMBS), LIMBS);
}

// r = a + b as integers: an operand for a multiplication, and for nothing else.
PRIVATE void fp_add_lazy(fp *r, const fp *a, const fp *b) {
    words_add(r->limb, a->limb, b->limb, ~(ct_mask)0, LIMBS);
}

PRIVATE void fp_add(fp *r, const fp *a, const fp *b) {
    fp_add_lazy(r, a, b);
    subtract_p_once(r->limb);
}

PRIVATE void fp_sub(fp *r, const fp *a, const fp *b) {
    words_add(r->limb, r->limb, FP_P.limb, words_sub(r->limb, a->limb, b->limb, LIMBS), LIMBS);
}

PRIVATE void fp_negate(fp *r, const fp *a) {
    static const fp zero = {{0}};
    fp_sub(r, &zero, a);
}

PRIVATE void fp_half(fp *r, const fp *a) {
    words_add(r->limb, a->limb, FP_P.limb, ct_from_bit(a->limb[0] & 1), LIMBS);
    for (int i = 0; i < LIMBS - 1; i++) {
        r->limb[i] = r->limb[i] >> 1 | r->limb[i + 1] << 31;
    }
    r->limb[LIMBS - 1] >>= 1;
}

// The product of any two integers of LIMBS limbs.
PRIVATE void fp_mul_wide(fp_wide *r, const fp *a, const fp *b) {
    CLEAR(r);
    for (int i = 0; i < LIMBS; i++) {
        for (int j = 0; j < LIMBS; j++) {
            r->limb[i + j] =
                limb_mul_add(a->limb[i], b->limb[j], r->limb[i + j], &r->limb[i + LIMBS]);
        }
    }
}

PRIVATE void fp_wide_add(fp_wide *r, const fp_wide *a, const fp_wide *b) {
    words_add(r->limb, a->limb, b->limb, ~(ct_mask)0, 2 * LIMBS);
    subtract_p_once(r->limb + LIMBS);
}

PRIVATE void fp_wide_sub(fp_wide *r, const fp_wide *a, const fp_wide *b) {
    ct_mask borrow = words_sub(r->limb, a->limb, b->limb, 2 * LIMBS);
    words_add(r->limb + LIMBS, r->limb + LIMBS, FP_P.limb, borrow, LIMBS);
}

// r = t / R. It may overwrite t.
PRIVATE void fp_reduce(fp *r, fp_wide *t) {
    uint32_t top = 0;
    for (int i = 0; i < LIMBS; i++) {
        uint32_t m = t->limb[i] * FP_P_INVERSE, carry = 0;
        for (int j = 0; j < LIMBS; j++) {
            t->limb[i + j] = limb_mul_add(m, FP_P.limb[j], t->limb[i + j], &carry);
        }
        t->limb[i + LIMBS] = limb_add(t->limb[i + LIMBS], carry, &top);
    }
    words_copy(r, t->limb + LIMBS, sizeof *r);
    subtract_p_once(r->limb);
}

// Operands below 2p; or one below p, and any other.
PRIVATE void fp_mul(fp *r, const fp *a, const fp *b) {
    fp_wide t;
    fp_mul_wide(&t, a, b);
    fp_reduce(r, &t);
}

PRIVATE void fp_sqr(fp *r, const fp *a) {
    fp_mul(r, a, a);
}

// The exponent is public, and not in Montgomery form.
PRIVATE void fp_power(fp *r, const fp *a, const fp *exponent) {
    fp base;
    COPY(&base, a);
    COPY(r, &FP_ONE);
    for (int bit = 32 * LIMBS - 1; bit >= 0; bit--) {
        fp_sqr(r, r);
        if (exponent->limb[bit / 32] >> bit % 32 & 1) {
            fp_mul(r, r, &base);
        }
    }
}

// 1/a, and 0 for 0.
PRIVATE void fp_invert(fp *r, const fp *a) {
    fp_power(r, a, &FP_P_MINUS_2);
}

// From any integer of LIMBS limbs, and to the integer below p.
PRIVATE void fp_from_integer(fp *r, const fp *a) {
    fp_mul(r, &FP_R2, a);
}

PRIVATE void fp_to_integer(fp *r, const fp *a) {
    static const fp one = {{1}};
    fp_mul(r, a, &one);
}

#endif

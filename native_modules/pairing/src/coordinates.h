// One arithmetic for Fp and Fp2, so that one copy of the curve's code serves G1 and G2. The last
// argument, d, is the field's degree, which is public. An element is d consecutive fp.
#ifndef PAIRING_COORDINATES_H
#define PAIRING_COORDINATES_H

#include "fp2.h"

typedef fp element[2];
typedef fp_wide element_wide[2];

#define SHARED static __attribute__((noinline, noclone, unused))

#define UNARY(name, to, from)                                                                      \
    SHARED void f_##name(fp##to *r, const fp##from *a, int d) {                                    \
        d == 1 ? fp_##name(r, a) : fp2_##name((fp2##to *)r, (const fp2##from *)a);                 \
    }
#define BINARY(name, to, from)                                                                     \
    SHARED void f_##name(fp##to *r, const fp##from *a, const fp##from *b, int d) {                 \
        d == 1 ? fp_##name(r, a, b)                                                                \
               : fp2_##name((fp2##to *)r, (const fp2##from *)a, (const fp2##from *)b);             \
    }
UNARY(negate, , )
UNARY(sqr, , )
UNARY(invert, , )
BINARY(add, , )
BINARY(sub, , )
BINARY(mul, , )
#undef UNARY
#undef BINARY

// b is no part of r.
SHARED void f_mul_fp(fp *r, const fp *a, const fp *b, int d) {
    for (int i = 0; i < d; i++) {
        fp_mul(r + i, a + i, b);
    }
}

// These take any number of fp, so they serve points too.
SHARED void f_copy(fp *r, const fp *a, int count) {
    words_copy(r, a, count * sizeof *r);
}

SHARED void f_move(fp *r, const fp *a, ct_mask mask, int count) {
    words_move(r, a, count * sizeof *r, mask);
}

SHARED ct_mask f_is_zero(const fp *a, int count) {
    return words_are_zero(a, count * sizeof *a);
}

SHARED ct_mask f_equal(const fp *a, const fp *b, int count) {
    return words_equal(a, b, count * sizeof *a);
}

SHARED void f_set_one(fp *r, int count) {
    words_clear(r, count * sizeof *r);
    f_copy(r, &FP_ONE, 1);
}

SHARED void f_negate_if(fp *r, ct_mask mask, int d) {
    element negative;
    f_negate(negative, r, d);
    f_move(r, negative, mask, d);
}

// Whether a is odd as an integer.
SHARED ct_mask fp_is_odd(const fp *a) {
    fp integer;
    fp_to_integer(&integer, a);
    return ct_from_bit(integer.limb[0] & 1);
}

// The integer that `size` big-endian bytes spell.
SHARED void integer_load(fp *r, const uint8_t *bytes, size_t size) {
    CLEAR(r);
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)r)[i] = bytes[size - 1 - i];
    }
}

#endif

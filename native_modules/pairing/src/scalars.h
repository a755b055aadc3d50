// Integers modulo the groups' order r, as eight limbs.
#ifndef PAIRING_SCALARS_H
#define PAIRING_SCALARS_H

#include "coordinates.h"

// A scalar splits into 2d parts of four limbs. pairing_generators/lattices.py proves the bounds.
typedef struct {
    int columns;       // a part has 2/d bits in each
    int risky_columns; // how many of the last can meet an exceptional sum
    uint32_t bias[8], offset[4][4];
} splitting;

typedef struct {
    uint32_t rounder[8];    // 2^288 times this row's share of (1, 0, ...)
    uint32_t negated[4][4]; // the row, modulo 2^128
} lattice_row;

#include "group_constants.h"

SHARED void bytes_copy(void *r, const void *a, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)r)[i] = ((const uint8_t *)a)[i];
    }
}

// r += a b, modulo 2^(32 size), where a and b have n limbs each. No aliasing.
SHARED void integer_mul_add(uint32_t *r, int size, const uint32_t *a, const uint32_t *b, int n) {
    uint32_t top = 0;
    for (int i = 0; i < n; i++) {
        uint32_t carry = 0;
        for (int j = 0; j < n && i + j < size; j++) {
            r[i + j] = limb_mul_add(a[i], b[j], r[i + j], &carry);
        }
        if (i + n < size) {
            r[i + n] = limb_add(r[i + n], carry, &top);
        }
    }
}

// Finds parts u[i] of n bits with s = Σ (2 u[i] - (2^n - 1)) λ^i modulo r. In other words a set bit
// stands for +1 and a clear bit for -1, so no digit is zero and no parity needs mending afterwards.
// It is Babai's rounding of s/2 + bias, with each quotient by r taken from a product.
SHARED void scalar_split(uint32_t parts[4][4], const uint8_t s[32], int d) {
    const splitting *how = &SPLITTINGS[d - 1];
    const lattice_row *row = &LATTICES[2 * (d - 1)];
    uint32_t k[8], product[13];
    bytes_copy(k, s, 32);
    words_add(k, k, ORDER, ct_from_bit(k[0] & 1), 8);
    for (int i = 0; i < 8; i++) {
        k[i] = k[i] >> 1 | (i < 7 ? k[i + 1] << 31 : 0);
    }
    words_add(k, k, how->bias, ~(ct_mask)0, 8); // below 2r < 2^256
    words_copy(parts, how->offset, sizeof how->offset);
    words_add(parts[0], parts[0], k, ~(ct_mask)0, 4);
    for (int j = 0; j < 2 * d; j++, row++) {
        CLEAR(&product);
        integer_mul_add(product, 13, k, row->rounder, 8);
        for (int i = 0; i < 2 * d; i++) {
            integer_mul_add(parts[i], 4, product + 9, row->negated[i], 4);
        }
    }
}

bool CURVE(scalar_is_canonical)(const uint8_t s[32]) {
    uint32_t k[8];
    bytes_copy(k, s, 32);
    return words_sub(k, k, ORDER, 8) & 1;
}

#if !BN254
// k is below 2r.
SHARED void scalar_store(uint8_t out[32], uint32_t k[8]) {
    words_add(k, k, ORDER, words_sub(k, k, ORDER, 8), 8);
    bytes_copy(out, k, 32);
}

void CURVE(scalar_add)(uint8_t out[32], const uint8_t a[32], const uint8_t b[32]) {
    uint32_t x[8], y[8];
    bytes_copy(x, a, 32);
    bytes_copy(y, b, 32);
    words_add(x, x, y, ~(ct_mask)0, 8);
    scalar_store(out, x);
}

// Barrett's method. Dropping seven limbs of x takes under 2^-30 from the quotient, and rounding the
// reciprocal under 1/2, so the quotient is at most one too small.
void CURVE(scalar_reduce)(uint8_t out[32], const uint8_t wide[64]) {
    uint32_t x[16], quotient[17], multiple[8];
    bytes_copy(x, wide, 64);
    CLEAR(&quotient);
    CLEAR(&multiple);
    integer_mul_add(quotient, 17, x + 7, ORDER_RECIPROCAL, 9);
    integer_mul_add(multiple, 8, quotient + 9, ORDER, 8);
    words_sub(x, x, multiple, 8);
    scalar_store(out, x);
}
#endif

#endif

// GT, the subgroup of order r: powers, membership and the encoding.
#ifndef PAIRING_GT_H
#define PAIRING_GT_H

#include "values.h"

#include "cyclotomic.h"
#include "scalars.h"

typedef struct {
    // With u(0) = f^(1 + p) and u(1) = f^(1 - p), entry a + 2b + 4c is u(a) u(b)^(±p²), with the
    // minus if c is set. These and their inverses are all of f^(±1 ± p ± p² ± p³).
    fp12 table[8], u[2], t;
    uint32_t k[4][4]; // the exponent in base p, where a set bit is +1 and a clear one -1
} gt_powers;

// r = the factor for one digit of each part.
TOWER void gt_look_up(fp12 *r, const gt_powers *room, int digit) {
    uint32_t plus[4];
    for (int j = 0; j < 4; j++) {
        plus[j] = room->k[j][digit >> 5] >> (digit & 31) & 1;
    }
    uint32_t index = (plus[0] ^ plus[1]) | (plus[2] ^ plus[3]) << 1 | (plus[0] ^ plus[2]) << 2;
    ct_lookup((uint32_t *)r, (const uint32_t *)room->table, 8, sizeof *r / 4, 1u << index);
    for (int i = 0; i < 3; i++) {
        fp2 negated;
        fp2_negate(&negated, &r->c1.c[i]);
        MOVE(&r->c1.c[i], &negated, ct_from_bit(plus[0] ^ 1));
    }
}

// f must be in GT, where the power p is a Frobenius map and costs next to nothing.
void CURVE(value_power)(void *r, const uint8_t s[32], const void *f, pairing_workspace *work) {
    PAIRING_BORROW(gt_powers, room, work);
    fp12 *t = &room->t;
    int digit = SPLITTINGS[1].columns - 1;
    scalar_split(room->k, s, 2); // as in G2
    fp12_frobenius(t, f);
    for (int a = 0; a < 2; a++) {
        fp12_mul(&room->u[a], f, t);
        fp12_conjugate(t);
    }
    for (int b = 0; b < 2; b++) {
        fp12_frobenius_2(t, &room->u[b]);
        for (int c = 0; c < 2; c++) {
            fp12_mul(&room->table[2 * b + 4 * c], &room->u[0], t);
            fp12_mul(&room->table[1 + 2 * b + 4 * c], &room->u[1], t);
            fp12_conjugate(t);
        }
    }
    gt_look_up(r, room, digit);
    while (digit--) {
        cyclotomic_sqr(r);
        gt_look_up(t, room, digit);
        fp12_mul(r, r, t);
    }
    CLEAR(room);
}

typedef struct {
    fp12 a, b, kept[CYCLOTOMIC_KEPT];
} gt_test;

// Takes any element of Fp12. tower_constants.py checks that the second test leaves only GT.
bool CURVE(value_in_subgroup)(const void *value, pairing_workspace *work) {
    PAIRING_BORROW(gt_test, room, work);
    const fp12 *f = value;
    fp12 *a = &room->a, *b = &room->b;
    // The cyclotomic subgroup and zero: f^(p⁴ + 1) = f^(p²). For others, what follows is void.
    fp12_frobenius_2(a, f);
    fp12_frobenius_2(b, a);
    fp12_mul(b, b, f);
    ct_mask member = EQUAL(a, b) & ~IS_ZERO(f);
    cyclotomic_power_x(a, f, room->kept);
#if BN254 // f^(1 + x + xp + xp²) = f^(2xp³)
    fp12_mul(b, a, f);
    for (int i = 0; i < 2; i++) {
        fp12_frobenius(a, a);
        fp12_mul(b, b, a);
    }
    fp12_frobenius(a, a);
    cyclotomic_sqr(a);
#else // f^p = f^x
    fp12_frobenius(b, f);
#endif
    member &= EQUAL(a, b);
    CLEAR(room);
    return member & 1;
}

// The twelve coefficients in the order of memory, each little-endian.
void CURVE(value_encode)(uint8_t *out, const void *f) {
    for (int i = 0; i < 12; i++) {
        fp integer;
        fp_to_integer(&integer, &((const fp12 *)f)->part[i]);
        for (size_t j = 0; j < sizeof integer; j++) {
            *out++ = ((const uint8_t *)&integer)[j];
        }
    }
}

#endif

// RFC 9380's map from uniform bytes to BLS12-381's groups.
#ifndef PAIRING_HASH_TO_CURVE_H
#define PAIRING_HASH_TO_CURVE_H

#include "square_root.h"

typedef struct {
    uint8_t uniform[256];
    fp powers[15]; // of x's denominator, from the first: 15 elements of Fp, or 3 of Fp2
    point images[2];
} hasher;

// From 64 bytes for each part.
SHARED void element_from_uniform(fp *r, const uint8_t *bytes, int d) {
    for (int i = 0; i < d; i++, bytes += 64) {
        fp high, low;
        integer_load(&high, bytes, 32);
        integer_load(&low, bytes + 32, 32);
        fp_from_integer(&high, &high);
        fp_from_integer(&low, &low);
        f_mul(&high, &high, TWO_TO_256, 1);
        f_add(r + i, &high, &low, 1);
    }
}

SHARED ct_mask sgn0(const fp *a, int d) {
    return fp_is_odd(a) | (f_is_zero(a, 1) & fp_is_odd(a + d - 1));
}

// The simplified SWU map, to the point (X/Z, Y) of the isogenous curve.
SHARED void simplified_swu(fp *r, const fp *u, int d) {
    element zuu, s, t, cube;
    f_sqr(zuu, u, d);
    f_mul(zuu, zuu, OF_GROUP(SWU_Z), d);
    f_sqr(s, zuu, d);
    f_add(s, s, zuu, d);
    f_set_one(t, d);
    f_add(t, t, s, d);
    f_mul(X(r), t, OF_GROUP(SWU_B), d);
    f_negate(s, s, d);
    f_move(s, OF_GROUP(SWU_Z), f_is_zero(s, d), d);
    f_mul(Z(r), s, OF_GROUP(SWU_A), d);
    // The curve's right side is (X³ + A X Z² + B Z³) / Z³.
    f_sqr(t, Z(r), d);
    f_mul(cube, t, Z(r), d);
    f_mul(t, t, OF_GROUP(SWU_A), d);
    f_sqr(s, X(r), d);
    f_add(s, s, t, d);
    f_mul(s, s, X(r), d);
    f_mul(t, cube, OF_GROUP(SWU_B), d);
    f_add(s, s, t, d);
    ct_mask no_square = ~root_of_ratio(Y(r), s, cube, d);
    f_mul(t, X(r), zuu, d);
    f_move(X(r), t, no_square, d);
    f_mul(t, Y(r), zuu, d);
    f_mul(t, t, u, d);
    f_move(Y(r), t, no_square, d);
    f_negate_if(Y(r), sgn0(u, d) ^ sgn0(Y(r), d), d);
}

// From (X/Z, Y) to the homogeneous (N / K², Y M / K³). The kernel goes to the neutral element.
SHARED void apply_isogeny(fp *p, fp *powers, int d) {
    const int half = d == 1 ? 5 : 1, degrees[3] = {half, 2 * half + 1, 3 * half};
    const fp *coefficient = d == 1 ? ISOGENY_G1 : ISOGENY_G2;
    element values[3], t;
    f_copy(powers, Z(p), d);
    for (int i = 1; i < 3 * half; i++) {
        f_mul(powers + i * d, powers + (i - 1) * d, Z(p), d);
    }
    for (int which = 0; which < 3; which++, coefficient += d) {
        fp *value = values[which];
        f_copy(value, coefficient, d);
        for (int i = 0; i < degrees[which]; i++) {
            coefficient += d;
            f_mul(value, value, X(p), d);
            f_mul(t, coefficient, powers + i * d, d);
            f_add(value, value, t, d);
        }
    }
    const fp *k = values[0], *n = values[1], *m = values[2];
    f_mul(X(p), n, k, d);
    f_mul(Y(p), Y(p), m, d);
    f_mul(Y(p), Y(p), Z(p), d);
    f_sqr(t, k, d);
    f_mul(t, t, k, d);
    f_mul(Z(p), Z(p), t, d);
    point_neutral_if(p, f_is_zero(Z(p), d), d);
}

// p times h_eff, for any point of the curve: 1 - x in G1, and in G2, after Budroni and Pintore,
// x² - x - 1 + (x - 1)ψ + 2ψ². A product by x is neutral only if r does not divide the order
// of p. That covers its exceptions, and the true result is then neutral too.
R255_NOINLINE void CURVE(clear_cofactor)(fp *p, int d) {
    point t, u;
    times_minus_x(t, p, d);
    ct_mask vanishes = f_is_zero(Z(t), d);
    if (d == 2) {
        f_copy(u, p, 6);
        apply_psi(u);
        point_negate(u, u, d);
        point_add(t, t, u, d); // -(x + ψ)p
        point_add(u, p, p, d);
        apply_sigma(u, d);
        point_negate(p, p, d);
        point_add(p, p, u, d);
        point_add(p, p, t, d);
        times_minus_x(t, t, d);
        vanishes |= f_is_zero(Z(t), d);
    }
    point_add(p, p, t, d);
    point_neutral_if(p, vanishes, d);
}

// From 128 d bytes of h->uniform to h->images[0].
R255_NOINLINE void CURVE(map_to_group)(hasher *h, int d) {
    for (int i = 0; i < 2; i++) {
        element u;
        element_from_uniform(u, h->uniform + 64 * d * i, d);
        simplified_swu(h->images[i], u, d);
        apply_isogeny(h->images[i], h->powers, d);
    }
    point_add(h->images[0], h->images[0], h->images[1], d);
    CURVE(clear_cofactor)(h->images[0], d);
}

#endif

// Square roots in BLS12-381's Fp and Fp2, where p is 3 modulo 4.
#ifndef PAIRING_SQUARE_ROOT_H
#define PAIRING_SQUARE_ROOT_H

#include "weierstrass.h"

// t = a^((p - 3) / 4). Then a t² is 1 if a is a square and -1 if not; the mask says that it is not.
SHARED ct_mask inverse_root(fp *t, const fp *a) {
    fp sign;
    fp_power(t, a, &ROOT_EXPONENT);
    f_sqr(&sign, t, 1);
    f_mul(&sign, &sign, a, 1);
    f_add(&sign, &sign, &FP_ONE, 1);
    return f_is_zero(&sign, 1);
}

// RFC 9380's sqrt_ratio, for v ≠ 0: r² is u/v if that is a square, as the mask says, and Z u/v if
// not. It takes d powers in Fp and no inversion. r may alias u.
SHARED ct_mask root_of_ratio(fp *r, const fp *u, const fp *v, int d) {
    element w, other;
    fp a, t, root;
    // In Fp2, u/v is w over the norm of v, and is a square if the norm of w is.
    if (d == 1) {
        f_mul(&a, u, v, 1);
    } else {
        f_copy(w, v, 2);
        f_negate(w + 1, w + 1, 1);
        f_mul(w, w, u, 2);
        fp2_norm(&a, (const fp2 *)w);
    }
    ct_mask no_square = inverse_root(&t, &a);
    f_mul(&root, &t, d == 1 ? u : &a, 1);
    f_mul(&t, &root, OF_GROUP(ROOT_OF_MINUS_NORM_Z), 1);
    f_move(&root, &t, no_square, 1);
    if (d == 1) {
        f_copy(r, &root, 1);
        return ~no_square;
    }
    f_mul(other, w, OF_GROUP(SWU_Z), 2);
    f_move(w, other, no_square, 2);
    // With h = (w0 ± root) / 2 and t from h times the norm of v, the root is (h + w1 i / 2) t, or i
    // times that. The sign is the one that keeps h from zero.
    f_add(&root, &root, w, 1);
    fp_half(other + 1, w + 1);
    fp_half(other, &root);
    f_move(other, w, f_is_zero(other, 1), 1);
    fp2_norm(&a, (const fp2 *)v);
    f_mul(&a, &a, other, 1);
    ct_mask turn = inverse_root(&t, &a);
    f_mul_fp(r, other, &t, 2);
    f_negate(other, r + 1, 1);
    f_copy(other + 1, r, 1);
    f_move(r, other, turn, 2);
    return ~no_square;
}

#endif

// Fp2 = Fp[i] / (i² + 1), with ξ = 1 + i on both curves. fp.h's rules hold here too.
#ifndef PAIRING_FP2_H
#define PAIRING_FP2_H

#include "fp.h"

typedef struct {
    fp c0, c1;
} fp2;

typedef struct {
    fp_wide c0, c1;
} fp2_wide;

PRIVATE void fp2_add(fp2 *r, const fp2 *a, const fp2 *b) {
    fp_add(&r->c0, &a->c0, &b->c0);
    fp_add(&r->c1, &a->c1, &b->c1);
}

// Parts below 2p: an operand for fp2_mul or fp2_mul_wide, and for nothing else.
PRIVATE void fp2_add_lazy(fp2 *r, const fp2 *a, const fp2 *b) {
    fp_add_lazy(&r->c0, &a->c0, &b->c0);
    fp_add_lazy(&r->c1, &a->c1, &b->c1);
}

PRIVATE void fp2_sub(fp2 *r, const fp2 *a, const fp2 *b) {
    fp_sub(&r->c0, &a->c0, &b->c0);
    fp_sub(&r->c1, &a->c1, &b->c1);
}

PRIVATE void fp2_negate(fp2 *r, const fp2 *a) {
    fp_negate(&r->c0, &a->c0);
    fp_negate(&r->c1, &a->c1);
}

PRIVATE void fp2_conjugate(fp2 *r, const fp2 *a) {
    COPY(&r->c0, &a->c0);
    fp_negate(&r->c1, &a->c1);
}

PRIVATE void fp2_half(fp2 *r, const fp2 *a) {
    fp_half(&r->c0, &a->c0);
    fp_half(&r->c1, &a->c1);
}

PRIVATE void fp2_mul_xi(fp2 *r, const fp2 *a) {
    fp t;
    fp_sub(&t, &a->c0, &a->c1);
    fp_add(&r->c1, &a->c0, &a->c1);
    COPY(&r->c0, &t);
}

// b is no part of r.
PRIVATE void fp2_mul_fp(fp2 *r, const fp2 *a, const fp *b) {
    fp_mul(&r->c0, &a->c0, b);
    fp_mul(&r->c1, &a->c1, b);
}

PRIVATE void fp2_wide_add(fp2_wide *r, const fp2_wide *a, const fp2_wide *b) {
    fp_wide_add(&r->c0, &a->c0, &b->c0);
    fp_wide_add(&r->c1, &a->c1, &b->c1);
}

PRIVATE void fp2_wide_sub(fp2_wide *r, const fp2_wide *a, const fp2_wide *b) {
    fp_wide_sub(&r->c0, &a->c0, &b->c0);
    fp_wide_sub(&r->c1, &a->c1, &b->c1);
}

// r must not be a.
PRIVATE void fp2_wide_mul_xi(fp2_wide *r, const fp2_wide *a) {
    fp_wide_sub(&r->c0, &a->c0, &a->c1);
    fp_wide_add(&r->c1, &a->c0, &a->c1);
}

// It may overwrite t.
PRIVATE void fp2_reduce(fp2 *r, fp2_wide *t) {
    fp_reduce(&r->c0, &t->c0);
    fp_reduce(&r->c1, &t->c1);
}

// Operands with parts below 2p.
PRIVATE void fp2_mul_wide(fp2_wide *r, const fp2 *a, const fp2 *b) {
    fp_wide t;
    fp_mul_wide(&r->c0, &a->c0, &b->c0);
    fp_mul_wide(&t, &a->c1, &b->c1);
    fp_wide_sub(&r->c0, &r->c0, &t);
    fp_mul_wide(&r->c1, &a->c0, &b->c1);
    fp_mul_wide(&t, &a->c1, &b->c0);
    fp_wide_add(&r->c1, &r->c1, &t);
}

PRIVATE void fp2_mul(fp2 *r, const fp2 *a, const fp2 *b) {
    fp2_wide t;
    fp2_mul_wide(&t, a, b);
    fp2_reduce(r, &t);
}

PRIVATE void fp2_sqr_wide(fp2_wide *r, const fp2 *a) {
    fp sum, difference;
    fp_add_lazy(&sum, &a->c0, &a->c1);
    fp_sub(&difference, &a->c0, &a->c1);
    fp_mul_wide(&r->c0, &sum, &difference);
    fp_add_lazy(&sum, &a->c0, &a->c0);
    fp_mul_wide(&r->c1, &sum, &a->c1);
}

PRIVATE void fp2_sqr(fp2 *r, const fp2 *a) {
    fp2_wide t;
    fp2_sqr_wide(&t, a);
    fp2_reduce(r, &t);
}

// 1/a, and 0 for 0.
PRIVATE void fp2_invert(fp2 *r, const fp2 *a) {
    fp norm, t;
    fp_sqr(&norm, &a->c0);
    fp_sqr(&t, &a->c1);
    fp_add(&norm, &norm, &t);
    fp_invert(&norm, &norm);
    fp2_conjugate(r, a);
    fp2_mul_fp(r, r, &norm);
}

#endif

// The optimal ate pairing: Miller's loop, and the final exponentiation.
#ifndef PAIRING_ATE_H
#define PAIRING_ATE_H

#include "cyclotomic.h"
#include "gt.h"
#include "values.h"

// If P or Q is neutral, their affine coordinates are all zero here.
typedef struct {
    fp2 x, y, z; // T, the running multiple of Q, homogeneous
    fp2 qx, qy;
    fp px, px_times_3, minus_py;
    ct_mask neutral;
} ate_pair;

typedef struct {
    ate_pair pair[PAIRING_MAX_PAIRS];
    fp divisors[PAIRING_MAX_PAIRS], room[PAIRING_MAX_PAIRS];
    fp12_line line;
} ate_loop;

// The twist decides where a line has its multiple of P's y, and its constant. l1 is that of P's x.
#if BN254
#define ATE_LINE_Y l0
#define ATE_LINE_CONSTANT l2
#else
#define ATE_LINE_Y l2
#define ATE_LINE_CONSTANT l0
#endif

// Makes every point affine, with one inversion for them all.
TOWER void ate_start(ate_loop *loop, const pairing_point *const *points, size_t pairs) {
    static const fp zero = {{0}};
    for (size_t i = 0; i < pairs; i++) {
        ate_pair *t = &loop->pair[i];
        const fp *p = (const fp *)points[2 * i]->limb;
        const fp2 *q = (const fp2 *)points[2 * i + 1]->limb;
        fp2_norm(&t->px, &q[2]);
        fp_mul(&loop->divisors[i], &t->px, &p[2]);
        t->neutral = IS_ZERO(&loop->divisors[i]);
        MOVE(&loop->divisors[i], &FP_ONE, t->neutral);
    }
    tower_invert_all(loop->divisors, loop->room, pairs);
    for (size_t i = 0; i < pairs; i++) {
        ate_pair *t = &loop->pair[i];
        const fp *p = (const fp *)points[2 * i]->limb;
        const fp2 *q = (const fp2 *)points[2 * i + 1]->limb;
        fp *inverse = &loop->divisors[i];
        MOVE(inverse, &zero, t->neutral);
        fp_mul(&t->px, &t->px, inverse); // 1/Z of P
        fp_mul(&t->minus_py, &t->px, &p[1]);
        fp_negate(&t->minus_py, &t->minus_py);
        fp_mul(&t->px, &t->px, &p[0]);
        fp_add(&t->px_times_3, &t->px, &t->px);
        fp_add(&t->px_times_3, &t->px_times_3, &t->px);
        fp_mul(inverse, inverse, &p[2]);
        fp2_conjugate(&t->z, &q[2]);
        fp2_mul_fp(&t->z, &t->z, inverse); // 1/Z of Q
        fp2_mul(&t->qx, &q[0], &t->z);
        fp2_mul(&t->qy, &q[1], &t->z);
        COPY(&t->x, &t->qx);
        COPY(&t->y, &t->qy);
        COPY(&t->z.c0, &FP_ONE);
        CLEAR(&t->z.c1);
    }
}

// r = 3b'a, where the twist is y² = x³ + b'. It overwrites a.
R255_INLINE void ate_mul_3b(fp2 *r, fp2 *a) {
#if BN254 // b' = 1 - i
    fp_add(&r->c0, &a->c0, &a->c1);
    fp_sub(&r->c1, &a->c1, &a->c0);
#else // b' = 4ξ
    fp2_mul_xi(r, a);
    fp2_add(r, r, r);
    fp2_add(r, r, r);
#endif
    fp2_add(a, r, r);
    fp2_add(r, r, a);
}

// T = 2T, and the tangent at P. Costello, Lange and Naehrig's formulas: with E = 3b'Z² and H = 2YZ,
// 2T = (2XY (Y² - 3E), (Y² + 3E)² - 12E², 4Y²H), and the line is -Hy + 3X²x + E - Y².
TOWER void ate_double(fp12_line *line, ate_pair *t) {
    fp2 yy, e, u, *h = &line->ATE_LINE_Y, *xx = &line->l1;
    fp2_wide square, other;
    fp2_sqr(xx, &t->x);
    fp2_sqr(&yy, &t->y);
    fp2_sqr(&u, &t->z);
    fp2_add(h, &t->y, &t->z);
    fp2_sqr(h, h);
    fp2_sub(h, h, &yy);
    fp2_sub(h, h, &u);
    fp2_add(&t->x, &t->x, &t->y);
    fp2_sqr(&t->x, &t->x);
    fp2_sub(&t->x, &t->x, xx);
    fp2_sub(&t->x, &t->x, &yy);
    ate_mul_3b(&e, &u);
    fp2_sub(&line->ATE_LINE_CONSTANT, &e, &yy);

    fp2_add(&u, &e, &e);
    fp2_sqr_wide(&other, &u);
    fp2_add(&e, &e, &u);
    fp2_sub(&u, &yy, &e);
    fp2_mul(&t->x, &t->x, &u);
    fp2_add(&u, &yy, &e);
    fp2_sqr_wide(&square, &u);
    for (int i = 0; i < 3; i++) {
        fp2_wide_sub(&square, &square, &other);
    }
    fp2_reduce(&t->y, &square);
    fp2_add_lazy(&yy, &yy, &yy);
    fp2_add_lazy(&u, h, h);
    fp2_mul(&t->z, &yy, &u);

    fp2_mul_fp(h, h, &t->minus_py);
    fp2_mul_fp(xx, xx, &t->px_times_3);
}

// r = ab - cd.
TOWER void ate_determinant(fp2 *r, const fp2 *a, const fp2 *b, const fp2 *c, const fp2 *d) {
    fp2_wide first, second;
    fp2_mul_wide(&first, a, b);
    fp2_mul_wide(&second, c, d);
    fp2_wide_sub(&first, &first, &second);
    fp2_reduce(r, &first);
}

// T = T + Q, and the chord at P, whose slope is rise / run. For a Q of order r, T is never ±Q.
TOWER void ate_add(fp12_line *line, ate_pair *t) {
    fp2 cube, g, h, *run = &line->ATE_LINE_Y, *rise = &line->l1;
    fp2_mul(rise, &t->qy, &t->z);
    fp2_sub(rise, &t->y, rise);
    fp2_mul(run, &t->qx, &t->z);
    fp2_sub(run, &t->x, run);
    ate_determinant(&line->ATE_LINE_CONSTANT, run, &t->qy, rise, &t->qx);

    fp2_sqr(&g, run);
    fp2_mul(&cube, &g, run);
    fp2_mul(&g, &g, &t->x);
    fp2_sqr(&h, rise);
    fp2_mul(&h, &h, &t->z);
    fp2_add(&h, &h, &cube);
    fp2_sub(&h, &h, &g);
    fp2_sub(&h, &h, &g);
    fp2_mul(&t->x, run, &h);
    fp2_sub(&g, &g, &h);
    ate_determinant(&t->y, rise, &g, &cube, &t->y);
    fp2_mul(&t->z, &t->z, &cube);

    fp2_mul_fp(run, run, &t->minus_py);
    fp2_mul_fp(rise, rise, &t->px);
}

// f = f times the line of a pair, or with `first` just the line.
TOWER void ate_accumulate(fp12 *f, fp12_line *line, const ate_pair *t, bool first) {
    // A neutral pair's line becomes 1. Its multiples of P's coordinates are zero already.
    ct_mask keep = ~t->neutral;
    for (int i = 0; i < LIMBS; i++) {
        line->ATE_LINE_CONSTANT.c0.limb[i] &= keep;
        line->ATE_LINE_CONSTANT.c1.limb[i] &= keep;
        line->l0.c0.limb[i] |= FP_ONE.limb[i] & ~keep;
    }
    if (first) {
        CLEAR(f);
        COPY(&f->c[0], &line->l0);
        COPY(&f->c[BN254 ? 3 : 1], &line->l1);
        COPY(&f->c[4], &line->l2);
    } else {
        fp12_mul_line(f, line);
    }
}

#if BN254
// Q = π(Q), the Frobenius map carried to the twist.
TOWER void ate_frobenius(ate_pair *t) {
    fp2_conjugate(&t->qx, &t->qx);
    fp2_mul(&t->qx, &t->qx, &TOWER_FROBENIUS[0]);
    fp2_conjugate(&t->qy, &t->qy);
    fp2_mul(&t->qy, &t->qy, &TOWER_FROBENIUS[3]);
}
#endif

// The loop runs over the bits of -x, or on BN254 of -(6x + 2). All pairs share its squarings.
void CURVE(miller_loop)(void *f, const pairing_point *const *points, size_t pairs,
                        pairing_workspace *work) {
    PAIRING_BORROW(ate_loop, loop, work);
    fp12_line *line = &loop->line;
    ate_start(loop, points, pairs);
    for (int bit = ATE_STEPS - 1; bit >= 0; bit--) {
        bool first = bit == ATE_STEPS - 1;
        if (!first) {
            fp12_sqr(f);
        }
        for (ate_pair *t = loop->pair; t != loop->pair + pairs; t++, first = false) {
            ate_double(line, t);
            ate_accumulate(f, line, t, first);
            if (ATE_LOOP[bit >> 5] >> (bit & 31) & 1) {
                ate_add(line, t);
                ate_accumulate(f, line, t, false);
            }
        }
    }
    fp12_conjugate(f); // x is negative
#if BN254
    for (ate_pair *t = loop->pair; t != loop->pair + pairs; t++) {
        // The lines through -T and π(Q), and through their sum and -π²(Q).
        for (int i = 0; i < 2; i++) {
            fp2 *y = i ? &t->qy : &t->y;
            fp2_negate(y, y);
            ate_frobenius(t);
            ate_add(line, t);
            ate_accumulate(f, line, t, false);
        }
    }
#endif
    CLEAR(loop);
}

typedef struct {
    fp12 f, a, b, c, kept[CYCLOTOMIC_KEPT];
} ate_powers;

#if BN254
// r = f to the power 2x (6x² + 3x + 1)(p⁴ - p² + 1) / r, by the chain of Fuentes-Castañeda, Knapp
// and Rodríguez-Henríquez. With n = 12x³ + 6x² + 6x, that exponent is
// (n + 6x² + 1) + (n - 2x) p + n p² + (n - 2x - 1) p³.
R255_INLINE void ate_hard_part(fp12 *r, ate_powers *room) {
    fp12 *f = &room->f, *a = &room->a, *b = &room->b, *c = &room->c, *t = room->kept;
    cyclotomic_power_x(a, f, room->kept);
    cyclotomic_sqr(a); // 2x
    COPY(b, a);
    cyclotomic_sqr(b);
    fp12_mul(b, b, a);                    // 6x
    cyclotomic_power_x(r, b, room->kept); // 6x²
    fp12_mul(b, b, r);
    cyclotomic_power_x(c, r, room->kept);
    cyclotomic_sqr(c);
    fp12_mul(b, b, c); // n
    fp12_conjugate(a);
    fp12_mul(a, a, b); // n - 2x
    fp12_mul(r, r, b);
    fp12_mul(r, r, f);
    fp12_frobenius(t, a);
    fp12_mul(r, r, t);
    fp12_conjugate(f);
    fp12_mul(a, a, f);
    fp12_frobenius(a, a);
    fp12_mul(a, a, b);
    fp12_frobenius_2(a, a);
    fp12_mul(r, r, a);
}
#else
// r = a^(x - 1). r must not be a, which becomes its inverse.
TOWER void ate_power_x_less_1(fp12 *r, fp12 *a, fp12 *kept) {
    cyclotomic_power_x(r, a, kept);
    fp12_conjugate(a);
    fp12_mul(r, r, a);
}

// r = f to the power 3 (p⁴ - p² + 1) / r, which Hayashida, Hayasaka and Teruya write as
// (x - 1)² (x + p)(x² + p² - 1) + 3.
R255_INLINE void ate_hard_part(fp12 *r, ate_powers *room) {
    fp12 *f = &room->f, *a = &room->a, *b = &room->b, *c = &room->c;
    COPY(r, f);
    cyclotomic_sqr(r);
    fp12_mul(r, r, f);
    ate_power_x_less_1(a, f, room->kept);
    ate_power_x_less_1(b, a, room->kept);
    cyclotomic_power_x(a, b, room->kept);
    fp12_frobenius(b, b);
    fp12_mul(a, a, b); // (x - 1)² (x + p)
    cyclotomic_power_x(b, a, room->kept);
    cyclotomic_power_x(c, b, room->kept);
    fp12_mul(r, r, c);
    fp12_frobenius_2(b, a);
    fp12_mul(r, r, b);
    fp12_conjugate(a);
    fp12_mul(r, r, a);
}
#endif

void CURVE(final_exponentiation)(void *r, const void *f, pairing_workspace *work) {
    PAIRING_BORROW(ate_powers, room, work);
    // The power (p⁶ - 1)(p² + 1) leads into the cyclotomic subgroup.
    COPY(&room->f, f);
    fp12_make_unitary(&room->f, &room->a);
    fp12_frobenius_2(&room->a, &room->f);
    fp12_mul(&room->f, &room->f, &room->a);
    ate_hard_part(r, room);
    CLEAR(room);
}

#endif

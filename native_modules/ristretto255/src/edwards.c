#include "edwards.h"

void ge_set_neutral(ge_sum *r) {
    fe_sub(&r->e, &r255_fe_one, &r255_fe_one);
    fe_copy(&r->f, &r255_fe_one);
    fe_copy(&r->g, &r255_fe_one);
    fe_copy(&r->h, &r255_fe_one);
}

void ge_from_sum(ge *r, const ge_sum *p) {
    ge_from_sum_inline(r, p);
}

void ge_cache(ge_cached *r, const ge *p) {
    fe_add_sub(&r->scaled.plus, &r->scaled.minus, &p->y, &p->x);
    fe_mul(&r->scaled.dxy, &p->t, &r255_fe_2d);
    fe_add(&r->z, &p->z, &p->z);
}

void ge_add(ge_sum *r, const ge *p, const ge_cached *q, bool subtract) {
    fe z;
    fe_mul(&z, &p->z, &q->z);
    ge_add_affine(r, p, &z, &q->scaled, subtract);
}

void ge_double(ge_sum *r, int times) {
    do {
        fe x, y, z;
        fe_mul(&x, &r->e, &r->f);
        fe_mul(&y, &r->g, &r->h);
        fe_mul(&z, &r->f, &r->g);
        fe_add(&r->e, &x, &y);
        fe_sqr(&r->e, &r->e);
        fe_sqr(&x, &x);
        fe_sqr(&y, &y);
        fe_sqr(&z, &z);
        fe_add_sub(&r->h, &r->g, &y, &x); // Y² + X² and Y² - X²
        fe_sub(&r->e, &r->e, &r->h);      // 2XY
        fe_add(&z, &z, &z);
        fe_sub(&r->f, &z, &r->g);
    } while (--times);
}

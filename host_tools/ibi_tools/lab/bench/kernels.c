// Ordinary functions around the field's kernels, which have a calling convention of their own.
#include "field.h"

void bench_fe_add(fe *r, const fe *a, const fe *b) {
    fe_add(r, a, b);
}

void bench_fe_sub(fe *r, const fe *a, const fe *b) {
    fe_sub(r, a, b);
}

void bench_fe_add_sub(fe *sum, fe *difference, const fe *a, const fe *b) {
    fe_add_sub(sum, difference, a, b);
}

void bench_fe_mul(fe *r, const fe *a, const fe *b) {
    fe_mul(r, a, b);
}

void bench_fe_sqr(fe *r, const fe *a) {
    fe_sqr(r, a);
}

void bench_fe_invert(fe *r, const fe *a) {
    fe_invert(r, a);
}

// Ordinary functions around BLS12-381's field. Operands and results are in Montgomery form.
#define BN254 0
#include "fp2.h"

void bench_fp_mul(fp *r, const fp *a, const fp *b) {
    fp_mul(r, a, b);
}

void bench_fp_sqr(fp *r, const fp *a) {
    fp_sqr(r, a);
}

void bench_fp_invert(fp *r, const fp *a) {
    fp_invert(r, a);
}

void bench_fp2_mul(fp2 *r, const fp2 *a, const fp2 *b) {
    fp2_mul(r, a, b);
}

// blst's side of pairing_ate.c. It has no power in GT.
//
// Its elements have the layout of ours, after the word that names the group: 32-bit limbs in
// Montgomery form with R = 2^384. The points have Z = 1, so their X and Y are an affine point.
#include "blst.h"

#define LIMBS(element) ((void *)((element) + 1))

void bench_pairing(uint8_t *out, const uint32_t *p, const uint32_t *q) {
    blst_fp12 f;
    blst_miller_loop(&f, LIMBS(q), LIMBS(p));
    blst_final_exp(&f, &f);
    for (int i = 0; i < 12; i++) {
        blst_lendian_from_fp(out + 48 * i, &f.fp6[i / 6].fp2[i / 2 % 3].fp[i % 2]);
    }
}

void bench_miller_loop(uint32_t *out, const uint32_t *p, const uint32_t *q) {
    blst_miller_loop(LIMBS(out), LIMBS(q), LIMBS(p));
}

void bench_final_exponentiation(uint32_t *out, const uint32_t *f) {
    blst_final_exp(LIMBS(out), LIMBS(f));
}

void bench_gt_test(uint8_t *out, const uint32_t *f) {
    *out = blst_fp12_in_group(LIMBS(f));
}

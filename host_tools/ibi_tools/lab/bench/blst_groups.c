// blst's side of pairing_groups.c, on our layout as in blst_ate.c. Its results are Jacobian.
#include <stddef.h>

#include "blst.h"

#define LIMBS(element) ((void *)((element) + 1))
#define IS_G2(group) ((group) & 1)

void bench_point_mult(uint32_t *out, const uint8_t s[32], const uint32_t *p) {
    if (IS_G2(*p)) {
        blst_p2_mult(LIMBS(out), LIMBS(p), s, 255);
    } else {
        blst_p1_mult(LIMBS(out), LIMBS(p), s, 255);
    }
}

// Ours checks the curve's equation too.
void bench_point_test(uint8_t *out, const uint32_t *p) {
    *out = IS_G2(*p) ? blst_p2_on_curve(LIMBS(p)) && blst_p2_in_g2(LIMBS(p))
                     : blst_p1_on_curve(LIMBS(p)) && blst_p1_in_g1(LIMBS(p));
}

void bench_point_hash(uint32_t *out, uint32_t group, const uint8_t text[64]) {
    if (IS_G2(group)) {
        blst_hash_to_g2(LIMBS(out), text, 32, text + 32, 32, NULL, 0);
    } else {
        blst_hash_to_g1(LIMBS(out), text, 32, text + 32, 32, NULL, 0);
    }
}

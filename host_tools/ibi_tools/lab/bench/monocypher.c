// Monocypher has no ristretto255. Its nearest work on the same curve stands in: an Ed25519 point
// for the fixed base, and X25519 for the variable one.
#include "monocypher.h"
#include "bench.h"

void bench_base_mult(uint8_t out[32], const uint8_t scalar[32]) {
    crypto_eddsa_scalarbase(out, scalar);
}

void bench_var_mult(uint8_t out[32], const uint8_t s[32], const uint8_t p[32]) {
    crypto_x25519(out, s, p);
}

void bench_mul_add(uint8_t out[32], const uint8_t a[32], const uint8_t b[32], const uint8_t c[32]) {
    crypto_eddsa_mul_add(out, a, b, c);
}

void bench_scalar_reduce(uint8_t out[32], uint8_t wide[64]) {
    crypto_eddsa_reduce(out, wide);
}

// libsodium's internal functions, which are the fastest way that it has to each result.
#include "bench.h"
#include "crypto_hash_sha512.h"
#include "crypto_sign.h"
#include "private/ed25519_ref10.h"

void bench_base_mult(uint8_t out[32], const uint8_t scalar[32]) {
    ge25519_p3 product;
    ge25519_scalarmult_base(&product, scalar);
    ristretto255_p3_tobytes(out, &product);
}

void bench_var_mult(uint8_t out[32], const uint8_t s[32], const uint8_t p[32]) {
    ge25519_p3 point, product;
    ristretto255_frombytes(&point, p);
    ge25519_scalarmult(&product, s, &point);
    ristretto255_p3_tobytes(out, &product);
}

void bench_double_mult(uint8_t out[32], const uint8_t a[32], const uint8_t b[32],
                       const uint8_t p[32]) {
    ge25519_p3 point;
    ge25519_p2 sum;
    ristretto255_frombytes(&point, p);
    ge25519_double_scalarmult_vartime(&sum, b, &point, a);
    // Only Ed25519 uses that function there, so its result lacks the T that the encoding needs.
    fe25519_mul(point.X, sum.X, sum.Z);
    fe25519_mul(point.Y, sum.Y, sum.Z);
    fe25519_sq(point.Z, sum.Z);
    fe25519_mul(point.T, sum.X, sum.Y);
    ristretto255_p3_tobytes(out, &point);
}

void bench_mul_add(uint8_t out[32], const uint8_t a[32], const uint8_t b[32], const uint8_t c[32]) {
    sc25519_muladd(out, a, b, c);
}

void bench_scalar_reduce(uint8_t out[32], uint8_t wide[64]) {
    sc25519_reduce(wide);
    memcpy(out, wide, 32);
}

void bench_sha512(uint8_t out[64], const uint8_t *message, size_t size) {
    crypto_hash_sha512(out, message, size);
}

void bench_signer(void *signer, uint32_t tag, const bench_key *key) {
    uint8_t public[32];
    (void)tag;
    crypto_sign_seed_keypair(public, signer, key->s);
}

void bench_esem_sign(uint8_t *out, void *signer, const uint8_t message[32]) {
    crypto_sign_detached(out, NULL, message, 32, signer);
}

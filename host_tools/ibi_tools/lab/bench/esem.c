#include "esem.h"
#include "bench.h"
#include "r255.h"

void bench_signer(void *signer, uint32_t tag, const bench_key *key) {
    esem_secrets secrets;
    secrets.s = key->s, secrets.k = key->k, secrets.sid = key->sid, secrets.fresh = key->fresh;
    for (int i = 0; i < 2 * ESEM_HELPERS; i++) {
        secrets.keys[i] = key->keys[i];
    }
    esem_new(signer, tag, &secrets);
}

void bench_esem_sign(uint8_t *out, void *signer, const uint8_t message[32]) {
    esem_sign(out, signer, message, 32);
}

// The signer holds the variant. These two have names of their own so that no peer answers to them.
void bench_esem_sign_esem(uint8_t out[48], void *signer, const uint8_t message[32]) {
    esem_sign(out, signer, message, 32);
}

void bench_esem_sign_esem2(uint8_t out[48], void *signer, const uint8_t message[32]) {
    esem_sign(out, signer, message, 32);
}

// hs(label, key, field, message), in the parts that the binding makes of it.
R255_INLINE void hs(uint8_t *out, uint8_t label, const uint8_t *key, const uint8_t *field,
                    uint8_t size, const uint8_t *message) {
    uint8_t lengths[3];
    r255_span parts[9];
    lengths[0] = 6, lengths[1] = 32, lengths[2] = size;
    parts[0].data = &lengths[0], parts[0].size = 1;
    parts[1].data = (const uint8_t *)"ibi1/", parts[1].size = 5;
    parts[2].data = &label, parts[2].size = 1;
    parts[3].data = &lengths[1], parts[3].size = 1;
    parts[4].data = key, parts[4].size = 32;
    parts[5].data = &lengths[2], parts[5].size = 1;
    parts[6].data = field, parts[6].size = size;
    parts[7].data = &lengths[1], parts[7].size = 1;
    parts[8].data = message, parts[8].size = 32;
    r255_sha512_scalar(out, parts, 9);
}

// The native calls of Signer.sign in lib_ibi/signatures.py.
void bench_schnorr_sign(uint8_t out[64], const bench_key *key, const uint8_t message[32]) {
    _Alignas(4) uint8_t r[32], e[32];
    hs(r, 'r', key->k, key->fresh, 16, message);
    r255_base_mult(out, r, NULL);
    hs(e, 'e', key->sid, out, 32, message);
    r255_scalar_mul_add(out + 32, e, key->s, r);
}

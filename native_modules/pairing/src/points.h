// What groups.h gives points.c, for each curve. These leave secrets on the stack.
#ifndef PAIRING_POINTS_H
#define PAIRING_POINTS_H

#include "units.h"

#define PAIRING_POINT_FUNCTIONS(prefix)                                                            \
    void prefix##generator(pairing_point *r, uint32_t group);                                      \
    bool prefix##decode(pairing_point *r, uint32_t group, const uint8_t *in);                      \
    void prefix##encode(uint8_t *out, const pairing_point *p);                                     \
    void prefix##add(pairing_point *r, const pairing_point *p, const pairing_point *q);            \
    void prefix##negate(pairing_point *r, const pairing_point *p);                                 \
    void prefix##mult(pairing_point *r, const uint8_t s[32], const pairing_point *p,               \
                      pairing_workspace *work);                                                    \
    bool prefix##in_subgroup(const pairing_point *p);                                              \
    bool prefix##scalar_is_canonical(const uint8_t s[32]);
PAIRING_POINT_FUNCTIONS(pairing_bls_)
PAIRING_POINT_FUNCTIONS(pairing_bn254_)

void pairing_bls_hash_to(pairing_point *r, uint32_t group, const r255_span input[2],
                         pairing_workspace *work);
void pairing_bls_scalar_reduce(uint8_t out[32], const uint8_t wide[64]);
void pairing_bls_scalar_add(uint8_t out[32], const uint8_t a[32], const uint8_t b[32]);

#endif

// What each curve's unit gives values.c. `f` and `r` are the limbs of an fp12, and may be the same.
// Each function clears the workspace that it used, and leaves the stack to its caller.
#ifndef PAIRING_VALUES_H
#define PAIRING_VALUES_H

#include "units.h"

#define PAIRING_DECLARE_VALUES(prefix)                                                             \
    void prefix##miller_loop(void *r, const pairing_point *const *points, size_t pairs,            \
                             pairing_workspace *work);                                             \
    void prefix##final_exponentiation(void *r, const void *f, pairing_workspace *work);            \
    void prefix##value_power(void *r, const uint8_t s[32], const void *f,                          \
                             pairing_workspace *work);                                             \
    bool prefix##value_in_subgroup(const void *f, pairing_workspace *work);                        \
    void prefix##value_encode(uint8_t *out, const void *f)

PAIRING_DECLARE_VALUES(pairing_bls_);
PAIRING_DECLARE_VALUES(pairing_bn254_);

#endif

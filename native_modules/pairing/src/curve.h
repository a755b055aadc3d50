// One source serves both curves: a unit defines BN254 as 0 or 1, and includes what it needs.
#ifndef PAIRING_CURVE_H
#define PAIRING_CURVE_H

#include "limb.h"

#if BN254
#define LIMBS 8
#define CURVE(name) pairing_bn254_##name
#else
#define LIMBS 12
#define CURVE(name) pairing_bls_##name
#endif

#define PRIVATE static __attribute__((unused))

#endif

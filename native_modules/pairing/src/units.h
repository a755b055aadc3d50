// What the entry points and the curves' units have in common.
#ifndef PAIRING_UNITS_H
#define PAIRING_UNITS_H

#include "pairing.h"

// Calls a function of the group's curve.
#define ON_CURVE(group, name, ...)                                                                 \
    (pairing_is_bn254(group) ? pairing_bn254_##name(__VA_ARGS__) : pairing_bls_##name(__VA_ARGS__))

// Declares `name`, a `type` at the start of the workspace.
#define PAIRING_BORROW(type, name, work)                                                           \
    _Static_assert(sizeof(type) <= sizeof(pairing_workspace), "the workspace is too small");       \
    type *name = (type *)(work)

#endif

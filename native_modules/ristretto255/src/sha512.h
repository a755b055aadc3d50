// SHA-512 (FIPS 180-4). Its time depends on the lengths alone.
#ifndef R255_SHA512_H
#define R255_SHA512_H

#include "limb.h"
#include "r255.h"

extern const word64 r255_sha512_initial[8], r255_sha512_rounds[80];

// The parts must total less than 2^32 bytes.
#define sha512_parts r255_sha512_parts
void sha512_parts(uint32_t out[16], const r255_span *parts, size_t count);

#endif

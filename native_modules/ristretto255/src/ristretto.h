// The ristretto255 group of RFC 9496, over Edwards points. Everything runs in constant time.
#ifndef R255_RISTRETTO_H
#define R255_RISTRETTO_H

#include "edwards.h"

#define ristretto_decode r255_ristretto_decode
#define ristretto_encode r255_ristretto_encode
#define ristretto_encode_double r255_ristretto_encode_double
#define ristretto_map r255_ristretto_map

// Returns whether the encoding is valid. If not, r holds field elements that mean nothing.
ct_mask ristretto_decode(ge *r, const uint8_t bytes[32]);
void ristretto_encode(uint8_t bytes[32], const ge *p);
// Encodes 2p, and overwrites p. A double needs an inversion where other points need a square root,
// which costs several times more; so the multiplications compute half their result, and end here.
void ristretto_encode_double(uint8_t bytes[32], ge_sum *p);
// The RFC's MAP, on 32 bytes whose top bit is ignored.
void ristretto_map(ge *r, const uint8_t bytes[32]);

#endif

// ChaCha20's block function (RFC 8439), in constant time.
#ifndef ESEM_CHACHA20_H
#define ESEM_CHACHA20_H

#include <stdbool.h>
#include <stdint.h>

// `input` is the counter and the nonce. Unless `whole`, only the first eight words of the block
// are finished, and the others hold secrets.
void esem_chacha20(uint32_t out[16], const uint32_t key[8], const uint32_t input[4], bool whole);

#endif

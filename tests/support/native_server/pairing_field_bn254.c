#define BN254 1
#include "pairing_field_bls.c"

// The arithmetic of BLS12-381.
#define BN254 0
#include "ate.h"
#include "groups.h"

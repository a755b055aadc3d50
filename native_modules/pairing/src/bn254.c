// The arithmetic of BN254.
#define BN254 1
#include "ate.h"
#include "groups.h"

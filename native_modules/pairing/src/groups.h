// G1 and G2.
#include "fp2.h"

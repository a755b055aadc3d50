// The optimal ate pairing.
#include "fp2.h"

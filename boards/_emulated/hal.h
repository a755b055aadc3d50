// Stands in for the port's mphalport.h.
#pragma once

#include <stddef.h>

#include "shared/runtime/interrupt_char.h"

void console_wait(mp_uint_t ms);

#define MICROPY_INTERNAL_WFE(ms) console_wait(ms)
#define MICROPY_INTERNAL_EVENT_HOOK console_receive()

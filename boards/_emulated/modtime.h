// Included by extmod/modtime.c. No battery: the calendar starts again at every power-up.
#include "board.h"

static mp_obj_t mp_time_time_get(void) {
    return mp_obj_new_int_from_uint(board_time_us() / 1000000);
}

// Included by extmod/modos.c.
#include "board.h"

static mp_obj_t mp_os_urandom(mp_obj_t count) {
    static int file = -1;
    if (file < 0) {
        file = host_open("random", false);
    }
    mp_int_t length = mp_obj_get_int(count);
    if (length < 0) {
        mp_raise_ValueError(NULL);
    }
    vstr_t bytes;
    vstr_init_len(&bytes, length);
    host_read(file, bytes.buf, bytes.len);
    return mp_obj_new_bytes_from_vstr(&bytes);
}
static MP_DEFINE_CONST_FUN_OBJ_1(mp_os_urandom_obj, mp_os_urandom);

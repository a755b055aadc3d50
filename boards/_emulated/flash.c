// _flash: a block device for littlefs, kept in the host's file "flash".
#include <string.h>

#include "extmod/vfs.h"
#include "py/mperrno.h"
#include "py/runtime.h"

#include "board.h"

#define BLOCK_BYTES 4096

static int file;
static size_t blocks;

// Open the file at first use, and go to a range that must lie inside it.
static void seek(mp_uint_t block, mp_uint_t offset, size_t length) {
    if (!blocks) {
        file = host_open("flash", true);
        blocks = host_size(file) / BLOCK_BYTES;
    }
    if (block >= blocks || offset > BLOCK_BYTES ||
        offset + length > (blocks - block) * BLOCK_BYTES) {
        mp_raise_OSError(MP_EINVAL);
    }
    host_seek(file, block * BLOCK_BYTES + offset);
}

static mp_obj_t readblocks(mp_obj_t block, mp_obj_t buffer, mp_obj_t offset) {
    mp_buffer_info_t data;
    mp_get_buffer_raise(buffer, &data, MP_BUFFER_WRITE);
    seek(mp_obj_get_int(block), mp_obj_get_int(offset), data.len);
    host_read(file, data.buf, data.len);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_3(readblocks_obj, readblocks);

static mp_obj_t writeblocks(mp_obj_t block, mp_obj_t buffer, mp_obj_t offset) {
    mp_buffer_info_t data;
    mp_get_buffer_raise(buffer, &data, MP_BUFFER_READ);
    seek(mp_obj_get_int(block), mp_obj_get_int(offset), data.len);
    host_write(file, data.buf, data.len);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_3(writeblocks_obj, writeblocks);

static mp_obj_t control(mp_obj_t request, mp_obj_t argument) {
    static uint8_t erased[BLOCK_BYTES];
    switch (mp_obj_get_int(request)) {
    case MP_BLOCKDEV_IOCTL_BLOCK_COUNT:
        seek(0, 0, 0);
        return MP_OBJ_NEW_SMALL_INT(blocks);
    case MP_BLOCKDEV_IOCTL_BLOCK_SIZE:
        return MP_OBJ_NEW_SMALL_INT(BLOCK_BYTES);
    case MP_BLOCKDEV_IOCTL_BLOCK_ERASE:
        memset(erased, 0xff, BLOCK_BYTES);
        seek(mp_obj_get_int(argument), 0, BLOCK_BYTES);
        host_write(file, erased, BLOCK_BYTES);
        break;
    }
    return MP_OBJ_NEW_SMALL_INT(0);
}
static MP_DEFINE_CONST_FUN_OBJ_2(control_obj, control);

static const mp_rom_map_elem_t globals_table[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR__flash)},
    {MP_ROM_QSTR(MP_QSTR_readblocks), MP_ROM_PTR(&readblocks_obj)},
    {MP_ROM_QSTR(MP_QSTR_writeblocks), MP_ROM_PTR(&writeblocks_obj)},
    {MP_ROM_QSTR(MP_QSTR_ioctl), MP_ROM_PTR(&control_obj)},
};
static MP_DEFINE_CONST_DICT(globals, globals_table);

const mp_obj_module_t flash_module = {{&mp_type_module}, (mp_obj_dict_t *)&globals};
MP_REGISTER_MODULE(MP_QSTR__flash, flash_module);

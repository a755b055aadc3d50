// The port's own configuration, changed to match a board's.
#pragma once

#include <mpconfigport.h>

// The unix port's ways out to the host.
#undef MICROPY_VFS_POSIX
#undef MICROPY_READER_POSIX
#undef MICROPY_HELPER_LEXER_UNIX
#undef MICROPY_DEBUG_PRINTER
#undef MICROPY_ERROR_PRINTER
#undef MICROPY_PY_SYS_EXECUTABLE
#undef MICROPY_PY_SYS_PATH_ARGV_DEFAULTS
#undef MICROPY_MACHINE_MEM_GET_READ_ADDR
#undef MICROPY_MACHINE_MEM_GET_WRITE_ADDR
// Native code lives in the heap.
#undef MP_PLAT_ALLOC_EXEC
#undef MP_PLAT_FREE_EXEC

// What the qemu port turns off.
#undef MICROPY_PY_ASYNCIO
#undef MICROPY_PY_SELECT
#undef MICROPY_PY_SYS_STDIO_BUFFER
#undef MICROPY_PY_TIME

#undef MICROPY_PY_MACHINE_INCLUDEFILE
#define MICROPY_PY_MACHINE_INCLUDEFILE "_emulated/modmachine.h"
#define MICROPY_PY_MACHINE (1)
#define MICROPY_PY_MACHINE_RESET (1)
#define MICROPY_PY_MACHINE_BARE_METAL_FUNCS (1)
#define MICROPY_PY_OS_INCLUDEFILE "_emulated/modos.h"
#define MICROPY_PY_OS_SYNC (1)
#define MICROPY_PY_OS_UNAME (1)
#define MICROPY_PY_OS_URANDOM (1)
#define MICROPY_PY_TIME_INCLUDEFILE "_emulated/modtime.h"
#define MICROPY_PY_TIME_TIME_TIME_NS (1)
#define MICROPY_MPHALPORT_H "_emulated/hal.h"

// There is no receive interrupt, so loops in bytecode look for Ctrl-C now and then.
void console_receive(void);
#define MICROPY_VM_HOOK_LOOP                                                                       \
    {                                                                                              \
        static unsigned jumps;                                                                     \
        if (++jumps % 4096 == 0) {                                                                 \
            console_receive();                                                                     \
        }                                                                                          \
    }

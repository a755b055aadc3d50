// ESP32 code as a Linux process under qemu-xtensa. linux.c starts it, and calls main().
#pragma once

#include <stdint.h>

enum {
    SYS_OPEN = 8,
    SYS_READ = 12,
    SYS_WRITE = 13,
    SYS_LSEEK = 15,
    SYS_POLL = 16,
    SYS_EXIT = 118,
    SYS_RT_SIGACTION = 226,
    SYS_CLOCK_GETTIME = 245,
};

// The result, or minus the error's number.
long system_call(long number, long first, long second, long third, long fourth);
__attribute__((noreturn)) void quit(int status);

// If the program has this, it is told of each MULUH that was emulated.
__attribute__((weak)) void muluh_trapped(uint8_t *code);

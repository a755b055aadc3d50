// The host's files, for a machine under qemu-system.
#include <string.h>

#include "board.h"

enum { OPEN = 1, WRITE_TEXT = 4, WRITE = 5, READ = 6, SEEK = 10, LENGTH = 12, EXIT = 24 };
enum { MODE_READ = 1, MODE_UPDATE = 3 };
enum { EXIT_FAILED = 0x20023, EXIT_DONE = 0x20026 };

static int call(int operation, const void *argument) {
#ifdef __riscv
    register int result __asm("a0") = operation;
    register const void *block __asm("a1") = argument;
    // QEMU knows the call by these three instructions, uncompressed and on one page.
    __asm volatile(".balign 16; .option push; .option norvc\n"
                   "slli zero, zero, 31; ebreak; srai zero, zero, 7; .option pop"
                   : "+r"(result)
                   : "r"(block)
                   : "memory");
#else
    register int result __asm("r0") = operation;
    register const void *block __asm("r1") = argument;
    __asm volatile("bkpt 0xab" : "+r"(result) : "r"(block) : "memory");
#endif
    return result;
}

#define CALL(operation, ...) call(operation, (const uintptr_t[]){__VA_ARGS__})

static void require(bool done) {
    if (!done) {
        board_crash("a file of the board's state cannot be read or written");
    }
}

int host_open(const char *name, bool writable) {
    int file = CALL(OPEN, (uintptr_t)name, writable ? MODE_UPDATE : MODE_READ, strlen(name));
    require(file >= 0);
    return file;
}

size_t host_size(int file) {
    int length = CALL(LENGTH, file);
    require(length >= 0);
    return length;
}

void host_seek(int file, size_t offset) {
    require(CALL(SEEK, file, offset) == 0);
}

void host_read(int file, void *data, size_t length) {
    require(length == 0 || CALL(READ, file, (uintptr_t)data, length) == 0);
}

void host_write(int file, const void *data, size_t length) {
    require(length == 0 || CALL(WRITE, file, (uintptr_t)data, length) == 0);
}

void host_log(const char *text) {
    call(WRITE_TEXT, text);
}

void host_exit(bool reset) {
    for (;;) {
        call(EXIT, (const void *)(reset ? EXIT_DONE : EXIT_FAILED));
    }
}

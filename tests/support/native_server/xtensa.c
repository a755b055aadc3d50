// The server as a Linux process under qemu-xtensa, with no C library.
#include "linux.h"
#include "platform.h"

static void transfer(long call, int file, uintptr_t at, size_t size) {
    while (size) {
        long moved = system_call(call, file, at, size, 0);
        if (moved <= 0) {
            quit(moved < 0);
        }
        at += moved;
        size -= moved;
    }
}

void receive(void *buffer, size_t size) {
    transfer(SYS_READ, 0, (uintptr_t)buffer, size);
}

void transmit(const void *buffer, size_t size) {
    transfer(SYS_WRITE, 1, (uintptr_t)buffer, size);
}

static _Alignas(4) uint8_t arena[1 << 16];
static size_t used;

uint8_t *allocate(size_t size) {
    uint8_t *buffer = arena + used;
    used += (size + 3) & ~3u;
    return buffer;
}

void release(uint8_t *buffer) {
    used = buffer - arena;
}

void mark_secret(void *buffer, size_t size) {
    (void)buffer, (void)size;
    quit(1);
}

void mark_public(void *buffer, size_t size) {
    (void)buffer, (void)size;
}

int main(void) {
    serve();
}

// The server on this machine. Each buffer is its own allocation, so that ASan guards its ends.
#include "platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <valgrind/memcheck.h>

void receive(void *buffer, size_t size) {
    if (fread(buffer, 1, size, stdin) != size) {
        exit(0);
    }
}

void transmit(const void *buffer, size_t size) {
    if (fwrite(buffer, 1, size, stdout) != size || fflush(stdout)) {
        exit(1);
    }
}

uint8_t *allocate(size_t size) {
    return malloc(size);
}

void release(uint8_t *buffer) {
    free(buffer);
}

void mark_secret(void *buffer, size_t size) {
    if (!RUNNING_ON_VALGRIND) {
        fputs("a secret was marked, but Valgrind is not running\n", stderr);
        exit(1);
    }
    VALGRIND_MAKE_MEM_UNDEFINED(buffer, size);
}

void mark_public(void *buffer, size_t size) {
    VALGRIND_MAKE_MEM_DEFINED(buffer, size);
}

int main(void) {
    serve();
}

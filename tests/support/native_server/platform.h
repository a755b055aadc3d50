// What server.c needs from the system that it runs on.
#ifndef PLATFORM_H
#define PLATFORM_H

#include <stddef.h>
#include <stdint.h>

// These two move every byte, or end the process.
void receive(void *buffer, size_t size);
void transmit(const void *buffer, size_t size);

uint8_t *allocate(size_t size);
void release(uint8_t *buffer);

// Under Valgrind, a secret is memory that was never initialised.
void mark_secret(void *buffer, size_t size);
void mark_public(void *buffer, size_t size);

_Noreturn void serve(void);

#endif

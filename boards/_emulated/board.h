// What an emulated machine supplies, so that the files here can make a board of it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void board_init(void *heap, size_t heap_size);

// The next byte from the console, or -1 if none is waiting.
int board_getc(void);
void board_write(const char *text, size_t length);

// Rest for at most `ms`; if `until_input`, no longer than the console stays silent.
void board_rest(uint32_t ms, bool until_input);
uint64_t board_time_us(void);
// Instructions so far, or 0 where the machine does not count them.
uint32_t board_instructions(void);

// The host puts "flash", "random" and "unique-id" in the emulator's working folder.
// A failure stops the board. A write is in the host's file when the call returns.
int host_open(const char *name, bool writable);
size_t host_size(int file);
void host_seek(int file, size_t offset);
void host_read(int file, void *data, size_t length);
void host_write(int file, const void *data, size_t length);

// Write to the emulator's stderr.
void host_log(const char *text);
// The host starts the board again after a reset, and reports any other stop as a crash.
__attribute__((noreturn)) void host_exit(bool reset);

// Supplied by main.c: report `reason` to the host, and stop.
__attribute__((noreturn)) void board_crash(const char *reason);

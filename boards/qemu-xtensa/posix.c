// As much of POSIX as virtual/machine.c uses.
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "_xtensa/linux.h"

enum { LINUX_CLOCK_MONOTONIC = 1 };

int open(const char *name, int flags, ...) {
    return system_call(SYS_OPEN, (long)name, flags, 0, 0);
}

ssize_t read(int file, void *data, size_t length) {
    return system_call(SYS_READ, file, (long)data, length, 0);
}

ssize_t write(int file, const void *data, size_t length) {
    return system_call(SYS_WRITE, file, (long)data, length, 0);
}

off_t lseek(int file, off_t offset, int origin) {
    return system_call(SYS_LSEEK, file, offset, origin, 0);
}

int poll(struct pollfd *files, unsigned count, int ms) {
    return system_call(SYS_POLL, (long)files, count, ms, 0);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    (void)clock;
    long words[2];
    long result = system_call(SYS_CLOCK_GETTIME, LINUX_CLOCK_MONOTONIC, (long)words, 0, 0);
    *now = (struct timespec){.tv_sec = words[0], .tv_nsec = words[1]};
    return result;
}

void _exit(int status) {
    quit(status);
}

// The only stream. Nothing looks inside it.
static FILE log_stream;
FILE *const stderr = &log_stream;

int fputs(const char *text, FILE *stream) {
    (void)stream;
    return write(STDERR_FILENO, text, strlen(text));
}

void perror(const char *what) {
    fputs(what, stderr);
    fputs(" failed\n", stderr);
}

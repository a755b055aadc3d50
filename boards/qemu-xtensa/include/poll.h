// Picolibc has no such header. posix.c has the function.
#pragma once

#define POLLIN 1

struct pollfd {
    int fd;
    short events, revents;
};

int poll(struct pollfd *files, unsigned count, int ms);

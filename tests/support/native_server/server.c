// Calls functions of this program as support/native.py asks, over stdin and stdout.
#include "platform.h"

enum { MAX_BUFFERS = 128, MAX_WORDS = 128 };
enum { NUMBER, BUFFER, WORDS };

typedef uintptr_t function(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static uint32_t next(void) {
    uint32_t value;
    receive(&value, sizeof value);
    return value;
}

static void call(void) {
    uint8_t *buffers[MAX_BUFFERS];
    uint32_t sizes[MAX_BUFFERS];
    uintptr_t words[MAX_WORDS];
    function *target = (function *)(uintptr_t)next();
    uint32_t misalign = next(), buffer_count = next(), word_count = next();
    if (buffer_count > MAX_BUFFERS || word_count < 4 || word_count > MAX_WORDS) {
        __builtin_trap();
    }
    for (uint32_t i = 0; i < buffer_count; i++) {
        sizes[i] = next();
        uint32_t is_secret = next();
        buffers[i] = allocate(misalign + sizes[i]) + misalign;
        receive(buffers[i], sizes[i]);
        if (is_secret) {
            mark_secret(buffers[i], sizes[i]);
        }
    }
    for (uint32_t i = 0; i < word_count; i++) {
        uint32_t kind = next(), value = next();
        words[i] = kind == BUFFER  ? (uintptr_t)buffers[value]
                   : kind == WORDS ? (uintptr_t)&words[value]
                                   : value;
    }

    uint32_t result = target(words[0], words[1], words[2], words[3]);

    mark_public(&result, sizeof result);
    transmit(&result, sizeof result);
    for (uint32_t i = 0; i < buffer_count; i++) {
        mark_public(buffers[i], sizes[i]);
        transmit(buffers[i], sizes[i]);
    }
    while (buffer_count--) {
        release(buffers[buffer_count] - misalign);
    }
}

void serve(void) {
    for (;;) {
        call();
    }
}

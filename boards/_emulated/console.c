// The console and the clock. As over USB, a full input buffer holds the sender back.
#include "py/mphal.h"
#include "py/ringbuf.h"
#include "py/runtime.h"
#include "py/stream.h"

#include "board.h"

// Short enough for a machine to see every wrap of its timer.
#define LONGEST_REST_MS 1000

static uint8_t input_bytes[512];
static ringbuf_t input = {input_bytes, sizeof input_bytes, 0, 0};

static bool interrupted(void) {
    return MP_STATE_THREAD(mp_pending_exception) != MP_OBJ_NULL;
}

static bool receive_one(void) {
    // What follows a Ctrl-C is for whoever reads once the interrupt has been raised.
    int c = ringbuf_free(&input) && !interrupted() ? board_getc() : -1;
    if (c >= 0 && c == mp_interrupt_char) {
        input.iget = input.iput;
        mp_sched_keyboard_interrupt();
    } else if (c >= 0) {
        ringbuf_put(&input, c);
    }
    return c >= 0;
}

void console_receive(void) {
    while (receive_one()) {
    }
}

void console_wait(mp_uint_t ms) {
    // The event hook has just run, and may have fetched what the caller is waiting for.
    static uint16_t seen;
    if (seen == input.iput && !interrupted()) {
        board_rest(MIN(ms, LONGEST_REST_MS), ringbuf_free(&input) != 0);
    }
    seen = input.iput;
}

int mp_hal_stdin_rx_chr(void) {
    // No reading ahead: a Ctrl-C sent right behind a command must find that command running.
    while (!ringbuf_avail(&input)) {
        if (!receive_one()) {
            mp_handle_pending(true);
            board_rest(LONGEST_REST_MS, true);
        }
    }
    return ringbuf_get(&input);
}

uintptr_t mp_hal_stdio_poll(uintptr_t wanted) {
    console_receive();
    return wanted & (MP_STREAM_POLL_WR | (ringbuf_avail(&input) ? MP_STREAM_POLL_RD : 0));
}

mp_uint_t mp_hal_stdout_tx_strn(const char *text, size_t length) {
    board_write(text, length);
    return length;
}

uint64_t mp_hal_time_ns(void) {
    return board_time_us() * 1000;
}

mp_uint_t mp_hal_ticks_ms(void) {
    return board_time_us() / 1000;
}

mp_uint_t mp_hal_ticks_us(void) {
    return board_time_us();
}

mp_uint_t mp_hal_ticks_cpu(void) {
    return board_instructions();
}

static void delay(uint64_t us) {
    uint64_t end = board_time_us() + us;
    mp_event_handle_nowait();
    for (uint64_t now; (now = board_time_us()) < end;) {
        mp_event_wait_ms((end - now) / 1000);
    }
}

void mp_hal_delay_ms(mp_uint_t ms) {
    delay((uint64_t)ms * 1000);
}

void mp_hal_delay_us(mp_uint_t us) {
    delay(us);
}

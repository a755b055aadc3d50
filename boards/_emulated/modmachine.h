// Included by extmod/modmachine.c.
#include "py/mphal.h"

#include "board.h"

static void mp_machine_idle(void) {
    mp_event_wait_ms(1);
}

static void mp_machine_reset(void) {
    host_exit(true);
}

static mp_int_t mp_machine_reset_cause(void) {
    return 0;
}

static mp_obj_t mp_machine_unique_id(void) {
    static uint8_t id[8];
    static bool known;
    if (!known) {
        host_read(host_open("unique-id", false), id, sizeof id);
        known = true;
    }
    return mp_obj_new_bytes(id, sizeof id);
}

static mp_obj_t mp_machine_get_freq(void) {
    mp_raise_NotImplementedError(MP_ERROR_TEXT("this board has no clock rate"));
}

static void mp_machine_set_freq(size_t n_args, const mp_obj_t *args) {
    (void)n_args;
    (void)args;
    mp_machine_get_freq();
}

static void mp_machine_lightsleep(size_t n_args, const mp_obj_t *args) {
    do {
        mp_hal_delay_ms(n_args ? MAX(mp_obj_get_int(args[0]), 0) : 1000);
    } while (!n_args);
}

static void mp_machine_deepsleep(size_t n_args, const mp_obj_t *args) {
    mp_machine_lightsleep(n_args, args);
    mp_machine_reset();
}

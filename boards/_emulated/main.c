// Start-up in the order of the rp2 port: the filesystem, boot.py, main.py, then the REPL.
#include "py/cstack.h"
#include "py/gc.h"
#include "py/runtime.h"
#include "shared/readline/readline.h"
#include "shared/runtime/gchelper.h"
#include "shared/runtime/pyexec.h"

#include "board.h"

// The same number of objects and of nested calls, whatever the size of a word.
#define HEAP_WORDS (256 * 1024)
#define STACK_BYTES (8 * 1024 * sizeof(void *))

static void *heap[HEAP_WORDS] __attribute__((aligned(4096)));

static void run_until_soft_reset(void) {
    int result = pyexec_file_if_exists("boot.py");
    if (result != 0 && !(result & PYEXEC_FORCED_EXIT) &&
        pyexec_mode_kind == PYEXEC_MODE_FRIENDLY_REPL) {
        result = pyexec_file_if_exists("main.py");
    }
    if (result & PYEXEC_FORCED_EXIT) {
        return;
    }
    do {
        bool raw = pyexec_mode_kind == PYEXEC_MODE_RAW_REPL;
        result = raw ? pyexec_raw_repl() : pyexec_friendly_repl();
    } while (result == 0);
}

int main(void) {
    board_init(heap, sizeof heap);
    mp_cstack_init_with_sp_here(STACK_BYTES);
    for (bool first = true;; first = false) {
        gc_init(heap, heap + HEAP_WORDS);
        mp_init();
        mp_obj_list_append(mp_sys_path, MP_OBJ_NEW_QSTR(qstr_from_str("/lib")));
        readline_init0();
        pyexec_frozen_module("_boot.py", false);
        if (first) {
            host_log("ready\n");
        }
        run_until_soft_reset();
        mp_printf(&mp_plat_print, "MPY: soft reboot\n");
        gc_sweep_all();
        mp_deinit();
    }
}

void gc_collect(void) {
    gc_collect_start();
    gc_helper_collect_regs_and_stack();
    gc_collect_end();
}

void board_crash(const char *reason) {
    host_log(reason);
    host_log("\n");
    host_exit(false);
}

void nlr_jump_fail(void *exception) {
    (void)exception;
    board_crash("an exception was raised outside any handler");
}

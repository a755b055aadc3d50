// setjmp and longjmp for register windows, where every call is a CALL8.
//
// A spilled frame keeps a0 to a3 just below its callee's stack pointer, and a4 to a7 in the 16
// bytes under those of its own caller. So with every frame spilled, a jump is a matter of putting
// those words back and returning.
#include <setjmp.h>
#include <stdint.h>

typedef struct registers {
    uint32_t a0;
    struct registers *sp;
    uint32_t a2, a3;
} registers;

typedef struct {
    uint32_t return_address;
    registers low, high;
    registers caller; // alloca moves these, and then reuses their place
} landing;

_Static_assert(sizeof(landing) <= sizeof(jmp_buf), "jmp_buf is too small");

// Eight nested calls go once round the largest register file.
__attribute__((noipa)) static void spill(int depth) {
    if (depth) {
        spill(depth - 1);
    }
    __asm__ volatile("" ::: "memory");
}

int save_landing(landing *at, const registers *sp, uint32_t return_address) {
    spill(8);
    at->return_address = return_address;
    at->low = sp[-1];
    at->caller = at->low.sp[-1];
    at->high = at->caller.sp[-2];
    return 0;
}

uint32_t restore_landing(const landing *at, registers *sp) {
    spill(8);
    sp[-1] = at->low;
    at->low.sp[-1] = at->caller;
    at->caller.sp[-2] = at->high;
    return at->return_address;
}

__asm__(".pushsection .text; .global setjmp, longjmp\n"
        ".align 4; setjmp: entry sp, 32\n"
        "mov a10, a2; mov a11, sp; mov a12, a0\n"
        "call8 save_landing\n"
        "mov a2, a10\n"
        "retw\n"
        ".align 4; longjmp: entry sp, 32\n"
        "mov a10, a2; mov a11, sp\n"
        "call8 restore_landing\n"
        "mov a0, a10\n"
        "movi a2, 1; movnez a2, a3, a3\n"
        "retw\n"
        ".popsection");

#include "linux.h"

enum { SIGILL = 4, SA_SIGINFO = 4 };

int main(void);

long system_call(long number, long first, long second, long third, long fourth) {
    register long a2 __asm__("a2") = number;
    register long a6 __asm__("a6") = first;
    register long a3 __asm__("a3") = second;
    register long a4 __asm__("a4") = third;
    register long a5 __asm__("a5") = fourth;
    __asm__ volatile("syscall" : "+r"(a2) : "r"(a6), "r"(a3), "r"(a4), "r"(a5) : "memory");
    return a2;
}

void quit(int status) {
    for (;;) {
        system_call(SYS_EXIT, status, 0, 0, 0);
    }
}

// Linux's ucontext on Xtensa, as far as the address registers.
typedef struct {
    uint32_t flags, link, stack[3];
    uint8_t *pc;
    uint32_t special[7], a[16];
} context;

// None of QEMU's cores has MULUH. Doing its work when it traps lets the ESP32's own code run.
static void emulate_muluh(int signal, void *information, context *cpu) {
    (void)signal, (void)information;
    uint8_t *code = cpu->pc;
    if (code[2] != 0xa2 || code[0] & 15) {
        quit(128 + SIGILL);
    }
    uint32_t x = cpu->a[code[1] & 15], y = cpu->a[code[0] >> 4];
    uint32_t low = (x & 0xffff) * (y & 0xffff), high = (x >> 16) * (y >> 16);
    uint32_t left = (x >> 16) * (y & 0xffff), right = (x & 0xffff) * (y >> 16);
    uint32_t middle = (low >> 16) + (left & 0xffff) + (right & 0xffff);
    cpu->a[code[1] >> 4] = high + (left >> 16) + (right >> 16) + (middle >> 16);
    cpu->pc += 3;
    if (muluh_trapped) {
        muluh_trapped(code);
    }
}

void start(void) {
    static const struct {
        void (*handler)(int, void *, context *);
        uint32_t flags, restorer, mask[2];
    } action = {.handler = emulate_muluh, .flags = SA_SIGINFO};
    system_call(SYS_RT_SIGACTION, SIGILL, (long)&action, 0, sizeof action.mask);
    quit(main());
}

// When the register windows overflow, the first frame is saved by way of its caller's stack
// pointer, which is expected 12 bytes below its own. There is no caller, so make one up.
__asm__(".text; .align 4; .global _start\n"
        "_start: addi a2, sp, -16\n"
        "addi sp, sp, -64\n"
        "addi a3, sp, -12\n"
        "s32i a2, a3, 0\n"
        "call8 start");

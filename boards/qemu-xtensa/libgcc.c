// The compiler's support routines. The packaged libgcc keeps the call0 convention, and leaves out
// whatever is in the ESP8266's ROM.
#include <math.h>
#include <stdint.h>

__asm__(".macro function name\n"
        ".pushsection .text.\\name, \"ax\"; .align 4; .global __\\name\n"
        "__\\name: entry sp, 32\n"
        ".endm\n"
        ".macro finish; retw; .popsection; .endm\n"

        // Arguments and results are in the same registers in both conventions. Writing a15 spills
        // every frame that shares a register with this one, so none is spilled while the stack
        // pointer is moved past the 16 bytes that belong to the caller.
        ".irp name, ashldi3, ashrdi3, lshrdi3, bswapsi2, clzsi2, ctzsi2, popcountsi2, divsf3, "
        "eqsf2, nesf2, ltsf2, lesf2, gtsf2, gesf2, unordsf2, fixsfsi, fixunssfdi, floatdisf\n"
        "function \\name\n"
        "mov a15, a0; addi sp, sp, -16\n"
        "movi a8, call0__\\name; callx0 a8\n"
        "addi sp, sp, 16; mov a0, a15\n"
        "finish\n"
        ".endr\n"

        // QUOU, QUOS, REMU and REMS, which this core shares with the ESP32.
        ".macro divide name, op2\n"
        "function \\name; rrr \\op2, 2, 2, 2, 3, 0; finish\n"
        ".endm\n"
        "divide udivsi3, 12; divide divsi3, 13; divide umodsi3, 14; divide modsi3, 15\n"

        // So is the floating-point unit: WFR to f0 and f1, one operation, and RFR from f0.
        ".macro fpu name, op2, s, t\n"
        "function \\name\n"
        "rrr 15, 10, 0, 2, 5, 0; rrr 15, 10, 1, 3, 5, 0\n"
        "rrr \\op2, 10, 0, \\s, \\t, 0\n"
        "rrr 15, 10, 2, 0, 4, 0\n"
        "finish\n"
        ".endm\n"
        "fpu addsf3, 0, 0, 1; fpu subsf3, 1, 0, 1; fpu mulsf3, 2, 0, 1\n"
        "fpu floatsisf, 12, 2, 0; fpu floatunsisf, 13, 2, 0");

// By halves, because MULUH would trap.
uint64_t __umulsidi3(uint32_t a, uint32_t b) {
    uint32_t left = (a >> 16) * (b & 0xffff) + ((a & 0xffff) * (b & 0xffff) >> 16);
    uint32_t right = (a & 0xffff) * (b >> 16) + (left & 0xffff);
    uint32_t high = (a >> 16) * (b >> 16) + (left >> 16) + (right >> 16);
    return (uint64_t)high << 32 | a * b;
}

uint64_t __muldi3(uint64_t a, uint64_t b) {
    uint32_t cross = (uint32_t)a * (uint32_t)(b >> 32) + (uint32_t)(a >> 32) * (uint32_t)b;
    return __umulsidi3(a, b) + ((uint64_t)cross << 32);
}

uint64_t __udivdi3(uint64_t a, uint64_t b) {
    uint64_t quotient = 0;
    for (int shift = 63; shift >= 0; shift--) {
        if (a >> shift >= b) {
            a -= b << shift;
            quotient |= (uint64_t)1 << shift;
        }
    }
    return quotient;
}

uint32_t __fixunssfsi(float x) {
    return (uint64_t)x;
}

// Doubles are only ever stored and passed on. One travels in the registers of a uint64_t.
#define FRACTION (((uint64_t)1 << 52) - 1)

// The double of magnitude * 2^exponent.
static uint64_t to_double(uint32_t negative, uint32_t magnitude, int exponent) {
    uint64_t bits = (uint64_t)negative << 63;
    if (magnitude) {
        int top = 31 - __builtin_clz(magnitude);
        bits |= (uint64_t)(1023 + top + exponent) << 52;
        bits |= (uint64_t)magnitude << (52 - top) & FRACTION;
    }
    return bits;
}

uint64_t __floatsidf(int32_t x) {
    return to_double(x < 0, x < 0 ? -(uint32_t)x : (uint32_t)x, 0);
}

uint64_t __extendsfdf2(uint32_t bits) {
    uint32_t negative = bits >> 31, fraction = bits & 0x7fffff;
    int exponent = bits >> 23 & 0xff;
    if (exponent == 0xff) {
        return (uint64_t)(negative << 11 | 0x7ff) << 52 | (uint64_t)fraction << 29;
    }
    return exponent ? to_double(negative, fraction | 1 << 23, exponent - 150)
                    : to_double(negative, fraction, -149);
}

float __truncdfsf2(uint64_t bits) {
    int exponent = bits >> 52 & 0x7ff;
    int64_t fraction = bits & FRACTION;
    float magnitude = exponent < 0x7ff ? ldexpf(fraction | (int64_t)1 << 52, exponent - 1075)
                      : fraction       ? NAN
                                       : INFINITY;
    return bits >> 63 ? -magnitude : magnitude;
}

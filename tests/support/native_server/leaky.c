// Mistakes that the constant-time checks must catch.
#include <stdint.h>

const uint8_t leaky_table[256] = {1, 2, 3};

void leaky_look_up(uint8_t out[1], const uint8_t secret[32]) {
    out[0] = leaky_table[secret[0]];
}

void leaky_branch(uint8_t out[1], const uint8_t secret[32]) {
    for (unsigned left = secret[0]; left; left--) {
        __asm__ volatile("");
    }
    out[0] = 0;
}

void leaky_stack(uint8_t out[1], const uint8_t secret[32]) {
    volatile uint8_t copy = secret[0];
    out[0] = copy;
}

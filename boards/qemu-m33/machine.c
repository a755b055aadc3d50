// Arm's AN505 image for the MPS2, in the secure state. Interrupts only wake the core.
#include "_emulated/board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define NVIC_ENABLE(irq) (REGISTER(0xe000e100 + (irq) / 32 * 4) = 1u << (irq) % 32)
#define NVIC_UNPEND(irq) (REGISTER(0xe000e280 + (irq) / 32 * 4) = 1u << (irq) % 32)
#define CPACR REGISTER(0xe000ed88)

typedef volatile struct {
    uint32_t control, value, reload, interrupt;
} cmsdk_timer;

typedef volatile struct {
    uint32_t data, state, control, interrupt, divider;
} cmsdk_uart;

#define CLOCK ((cmsdk_timer *)0x50000000)
#define ALARM ((cmsdk_timer *)0x50001000)
#define UART ((cmsdk_uart *)0x50200000)

enum { ALARM_IRQ = 4, UART_RX_IRQ = 32 };
enum { TIMER_RUN = 1, TIMER_INTERRUPT = 8 };
enum { UART_TX = 1, UART_RX = 2, UART_RX_INTERRUPT = 8 };
enum { NS_PER_TICK = 50, TICKS_PER_US = 1000 / NS_PER_TICK, NS_PER_INSTRUCTION = 8 };

int main(void);
extern char stack_top[];

void power_up(void) {
    CPACR |= 0xfu << 20; // the floating-point unit
    __asm volatile("cpsid i; dsb; isb" ::: "memory");
    main();
}

static void fault(void) {
    board_crash("the processor took a fault");
}

// With interrupts masked, every fault becomes a HardFault.
__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, power_up, fault, fault};

void board_init(void *heap, size_t heap_size) {
    (void)heap;
    (void)heap_size;
    CLOCK->reload = UINT32_MAX;
    CLOCK->control = TIMER_RUN;
    UART->divider = 16;
    UART->control = UART_TX | UART_RX | UART_RX_INTERRUPT;
    (void)UART->data; // QEMU offers input, held since a reset, only after a read
    NVIC_ENABLE(ALARM_IRQ);
    NVIC_ENABLE(UART_RX_IRQ);
}

// The timer wraps every 214 s, so whatever runs often calls this.
static uint64_t ticks(void) {
    static uint64_t total;
    total += (uint32_t)(~CLOCK->value - total);
    return total;
}

int board_getc(void) {
    ticks();
    return UART->state & UART_RX ? (int)UART->data : -1;
}

void board_write(const char *text, size_t length) {
    while (length--) {
        while (UART->state & UART_TX) {
        }
        UART->data = (uint8_t)*text++;
    }
}

void board_rest(uint32_t ms, bool until_input) {
    UART->interrupt = UART_RX;
    NVIC_UNPEND(UART_RX_IRQ);
    if (ms == 0 || (until_input && UART->state & UART_RX)) {
        return;
    }
    ALARM->reload = ms * 1000 * TICKS_PER_US;
    ALARM->control = TIMER_RUN | TIMER_INTERRUPT;
    __asm volatile("wfi" ::: "memory");
    ALARM->control = 0;
    ALARM->interrupt = 1;
    NVIC_UNPEND(ALARM_IRQ);
}

uint64_t board_time_us(void) {
    return ticks() / TICKS_PER_US;
}

uint32_t board_instructions(void) {
    return ticks() * NS_PER_TICK / NS_PER_INSTRUCTION;
}

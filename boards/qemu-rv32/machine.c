// QEMU's virt machine, in machine mode. Interrupts only wake the core.
#include "_emulated/board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define PLIC_PRIORITY(irq) REGISTER(0x0c000000 + 4 * (irq))
#define PLIC_ENABLE REGISTER(0x0c002000)
#define PLIC_CLAIM REGISTER(0x0c200004)

typedef volatile struct {
    uint32_t low, high;
} clint_time;

typedef volatile struct {
    uint8_t data, interrupts, fifo, format, modem, status;
} ns16550;

#define ALARM ((clint_time *)0x02004000)
#define CLOCK ((clint_time *)0x0200bff8)
#define UART ((ns16550 *)0x10000000)

enum { UART_IRQ = 10, UART_RX = 1, UART_TX_EMPTY = 0x20 };
enum { WAKE_ON_ALARM = 1 << 7, WAKE_ON_UART = 1 << 11 };
enum { NS_PER_TICK = 100, TICKS_PER_US = 1000 / NS_PER_TICK, NS_PER_INSTRUCTION = 8 };

__asm(".pushsection .start, \"ax\"; .global power_up\n"
      "power_up: la sp, stack_top; tail main\n"
      ".popsection");

__attribute__((aligned(4))) static void fault(void) {
    board_crash("the processor took a fault");
}

void board_init(void *heap, size_t heap_size) {
    (void)heap;
    (void)heap_size;
    __asm volatile("csrw mtvec, %0" : : "r"(fault));
    // The FIFO stays off: turning it on would drop a byte that has been waiting since a reset.
    UART->interrupts = UART_RX;
    PLIC_PRIORITY(UART_IRQ) = 1;
    PLIC_ENABLE = 1 << UART_IRQ;
}

static uint64_t ticks(void) {
    uint32_t high, low;
    do {
        high = CLOCK->high;
        low = CLOCK->low;
    } while (high != CLOCK->high);
    return (uint64_t)high << 32 | low;
}

int board_getc(void) {
    return UART->status & UART_RX ? UART->data : -1;
}

void board_write(const char *text, size_t length) {
    while (length--) {
        while (!(UART->status & UART_TX_EMPTY)) {
        }
        UART->data = *text++;
    }
}

void board_rest(uint32_t ms, bool until_input) {
    PLIC_CLAIM = PLIC_CLAIM; // claim and complete whatever is pending
    if (ms == 0 || (until_input && UART->status & UART_RX)) {
        return;
    }
    uint64_t end = ticks() + (uint64_t)ms * 1000 * TICKS_PER_US;
    ALARM->high = end >> 32;
    ALARM->low = end;
    __asm volatile("csrw mie, %0; wfi"
                   :
                   : "r"(WAKE_ON_ALARM | (until_input ? WAKE_ON_UART : 0))
                   : "memory");
}

uint64_t board_time_us(void) {
    return ticks() / TICKS_PER_US;
}

uint32_t board_instructions(void) {
    return ticks() * NS_PER_TICK / NS_PER_INSTRUCTION;
}

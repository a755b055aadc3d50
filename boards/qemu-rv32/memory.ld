/* QEMU loads each section in place, into zeroed memory, and starts at the lowest address. */
MEMORY { RAM (rwx) : ORIGIN = 0x80000000, LENGTH = 4M }
ENTRY(power_up)
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
    .text : { KEEP(*(.start)) *(.text*) *(.rodata* .srodata*) } > RAM
    /* On pages of its own: QEMU is slow to write to a page that holds code. */
    .data : ALIGN(4096) { *(.data* .sdata*) } > RAM
    .bss : { *(.bss* .sbss*) *(COMMON) } > RAM
}

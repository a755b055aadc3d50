/* The secure alias of SSRAM1. QEMU loads each section in place, into zeroed memory. */
MEMORY { RAM (rwx) : ORIGIN = 0x10000000, LENGTH = 4M }
ENTRY(power_up)
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > RAM
    .ARM.exidx : { *(.ARM.exidx*) } > RAM
    /* On pages of its own: QEMU is slow to write to a page that holds code. */
    .data : ALIGN(4096) { *(.data*) } > RAM
    .bss : { *(.bss*) *(COMMON) } > RAM
}

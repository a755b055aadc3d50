/* ESP32 instructions that the lx106 (ESP8266) assembler lacks, encoded as the Xtensa ISA manual
 * gives them. That toolchain's compiler emits all but muluh under -mabi=windowed. */

.irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .set .Lnumber_a\number, \number
.endr
.set .Lnumber_sp, 1

/* The RRR format, from its most significant field to its least. */
.macro rrr op2, op1, r, s, t, op0
    .byte (\t) << 4 | (\op0), (\r) << 4 | (\s), (\op2) << 4 | (\op1)
.endm

.macro entry stack, frame
    .byte 0x36, ((\frame) / 8 & 15) << 4 | .Lnumber_\stack, (\frame) / 128
.endm

.macro retw
    rrr 0, 0, 0, 0, 9, 0
.endm

.macro retw.n
    .byte 0x1d, 0xf0
.endm

.macro callx8 target
    rrr 0, 0, 0, .Lnumber_\target, 14, 0
.endm

/* The assembler cannot relocate a call8, so call through a8, which the call overwrites anyway. */
.macro call8 label
    movi a8, \label
    callx8 a8
.endm

.macro movsp to, from
    rrr 0, 0, 1, .Lnumber_\from, .Lnumber_\to, 0
.endm

.macro muluh high, x, y
    rrr 10, 2, .Lnumber_\high, .Lnumber_\x, .Lnumber_\y, 0
.endm

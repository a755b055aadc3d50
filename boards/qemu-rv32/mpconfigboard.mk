BOARD_SRC = qemu-rv32/machine.c _emulated/semihosting.c
include $(BOARDS)/_emulated/board.mk
override SRC_C += shared/libc/string0.c shared/readline/readline.c
override SRC_BOARD_O = shared/runtime/gchelper_native.o shared/runtime/gchelper_rv32i.o \
	shared/timeutils/timeutils.o

QEMU_ARCH = riscv32
QEMU_MACHINE = virt
# GCC 12 has no libraries under the name rv32imac_zicsr. In version 2.2, I includes Zicsr.
RV32_ARCH = rv32imac
AFLAGS += -misa-spec=2.2
CFLAGS += -DMICROPY_HW_MCU_NAME='"RV32IMAC"'
LDFLAGS += -nostartfiles
LDSCRIPT = $(BOARD_DIR)/memory.ld
MPY_CROSS_FLAGS += -march=rv32imc
MICROPY_ROM_TEXT_COMPRESSION = 0

BOARD_SRC = qemu-m33/machine.c _emulated/semihosting.c
include $(BOARDS)/_emulated/board.mk
override SRC_C += shared/libc/string0.c shared/readline/readline.c
SRC_BOARD_O = shared/runtime/gchelper_native.o shared/runtime/gchelper_thumb2.o \
	shared/timeutils/timeutils.o

QEMU_ARCH = arm
QEMU_MACHINE = mps2-an505
CPU = -mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16
AFLAGS += $(CPU)
CFLAGS += $(CPU) -DMICROPY_HW_MCU_NAME='"Cortex-M33"'
LDFLAGS += $(CPU)
LDSCRIPT = $(BOARD_DIR)/memory.ld
MPY_CROSS_FLAGS += -march=armv7emsp
MICROPY_ROM_TEXT_COMPRESSION = 0

# The ESP8266's compiler can keep the ESP32's calling convention, but its libraries do not.
BOARD_SRC = virtual/machine.c _xtensa/linux.c \
	$(addprefix qemu-xtensa/,iram.c libgcc.c posix.c setjmp.c)
include $(BOARDS)/_emulated/board.mk
override SRC_C += shared/libc/string0.c shared/libc/__errno.c shared/readline/readline.c
SRC_BOARD_O = shared/runtime/gchelper_generic.o shared/timeutils/timeutils.o

QEMU_ARCH = xtensa
QEMU_MACHINE = linux-user
CROSS_COMPILE = xtensa-lx106-elf-
CFLAGS += -mabi=windowed -Wa,$(BOARDS)/_xtensa/opcodes.inc -I$(BOARD_DIR)/include
CFLAGS += -include $(BOARD_DIR)/iram.h
CFLAGS += -DMICROPY_HW_MCU_NAME='"Xtensa"' -D_POSIX_TIMERS -D_POSIX_MONOTONIC_CLOCK
CFLAGS += -DMICROPY_EMIT_XTENSAWIN=1 -DMICROPY_NLR_SETJMP=1 -DMICROPY_GCREGS_SETJMP=1
LDFLAGS += -nostdlib -Wl,--no-relax,--abi-windowed
LDSCRIPT = $(BOARD_DIR)/memory.ld
MPY_CROSS_FLAGS += -march=xtensawin
MICROPY_ROM_TEXT_COMPRESSION = 0
# The port would bring in Picolibc's start-up code.
override PICOLIBC_SPECS = picolibc.specs

all:

# libgcc.c has the usual names, and passes each call on.
LIBS = $(BUILD)/libgcc-call0.a
$(BUILD)/firmware.elf: $(LIBS)
$(LIBS):
	$(Q)$(MKDIR) -p $(@D)
	$(Q)$(OBJCOPY) --prefix-symbols=call0 $(shell $(CC) -print-libgcc-file-name) $@

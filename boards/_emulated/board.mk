# Makes a board of the unix or qemu port, whose own start-up and console are left out.
# The includer sets BOARD_SRC; ibi sets BOARDS to the folder above this one.
vpath %.c $(BOARDS)

override SRC_C = $(BOARD_SRC) \
	$(addprefix _emulated/,console.c flash.c main.c) \
	$(addprefix shared/runtime/,interrupt_char.c pyexec.c stdout_helpers.c sys_stdio_mphal.c)

MICROPY_VFS_LFS2 = 1
CFLAGS += -I$(BOARDS) -DMP_CONFIGFILE='"_emulated/config.h"'
$(addprefix $(BUILD)/,_emulated/%.o $(BOARD_SRC:.c=.o)): CFLAGS += -Wall -Wextra -Werror

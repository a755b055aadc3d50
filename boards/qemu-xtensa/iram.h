// Read before every file. As on an ESP32, native code is copied to a RAM of its own, which the
// collector does not scan and a soft reset empties.
#pragma once

#ifndef __ASSEMBLER__
void *iram_commit(void *code, unsigned length, void *relocations);
void iram_reset(void);
#endif

#define MP_PLAT_COMMIT_EXEC(code, length, relocations) iram_commit(code, length, relocations)
#define MICROPY_PORT_INIT_FUNC iram_reset()

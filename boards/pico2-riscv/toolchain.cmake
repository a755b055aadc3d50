# Debian's RISC-V compiler and Picolibc, in place of the toolchain that the Pico SDK expects.
set(CMAKE_SYSTEM_PROCESSOR hazard3)
set(PICO_DEFAULT_GCC_TRIPLE riscv64-unknown-elf)

# C is compiled for plain RV32IMAC: the packaged libraries are found by that name, and GCC 12
# crashes on Zbs. The assembler gets all of Hazard3's extensions, which the SDK's own assembly uses.
string(JOIN " " PICO_COMMON_LANG_FLAGS
    -march=rv32imac -mabi=ilp32 -mno-riscv-attribute
    -Wa,-march=rv32imac_zicsr_zifencei_zba_zbb_zbs_zbkb
    --specs=picolibc.specs -nostartfiles
    -B${CMAKE_CURRENT_LIST_DIR}  # for nosys.specs
)
# The SDK names its linker script in a way that picolibc.specs misses, and so it would add its own.
set(CMAKE_EXE_LINKER_FLAGS_INIT -T/dev/null)

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PICO_SDK_PATH)
include(${PICO_SDK_PATH}/cmake/preload/toolchains/util/pico_arm_gcc_common.cmake)

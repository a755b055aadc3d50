# Every module in this folder: pass this file as USER_C_MODULES.
include(${CMAKE_CURRENT_LIST_DIR}/ristretto255/micropython.cmake)

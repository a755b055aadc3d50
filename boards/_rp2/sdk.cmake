# Read right after the rp2 port's project() call.

# MicroPython has no C++, but the SDK links with g++. An empty libstdc++ and no operator new
# spare users a package of 300 MB.
add_compile_definitions(PICO_CXX_DISABLE_ALLOCATION_OVERRIDES=1)
if(NOT EXISTS ${CMAKE_BINARY_DIR}/no-cxx/libstdc++.a)
    file(WRITE ${CMAKE_BINARY_DIR}/no-cxx/libstdc++.a "!<arch>\n")
endif()
link_directories(${CMAKE_BINARY_DIR}/no-cxx)

# Debugging information slows the build, and a .uf2 holds none.
string(APPEND CMAKE_C_COMPILE_OBJECT " -g0")

// Picolibc has no such header. Native code runs from iram.c's memory, not the heap.
#pragma once

#define mprotect(start, length, access) ((void)(start), (void)(length))

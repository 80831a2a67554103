# The stand-in for CUDA's driver, build/emulator/libcuda.so.1. Ordinary programs load it, so it never
# gets the sanitizers. It runs where it is built, and uses that machine's vector instructions.
file(GLOB emulator_sources CONFIGURE_DEPENDS tests/emulator/libcuda/*.c)
add_library(emulator SHARED ${emulator_sources} src/base/arena.c src/base/map.c)
target_include_directories(emulator PRIVATE src)
target_compile_definitions(emulator PRIVATE _GNU_SOURCE)
target_link_libraries(emulator PRIVATE m)
set(emulator_flags -Wall -Wextra -Wno-pass-failed -fwrapv -fno-strict-aliasing -fno-math-errno
                   -ffp-contract=off)
file(STRINGS /proc/cpuinfo has_avx2 REGEX "avx2" LIMIT_COUNT 1)
if(has_avx2)
  list(APPEND emulator_flags -march=x86-64-v3)
endif()
set_target_properties(emulator PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY emulator
  COMPILE_OPTIONS "${emulator_flags}"
  LINK_OPTIONS "-fuse-ld=lld;-Wl,-z,defs;-Wl,-z,nodelete;-Wl,-Bsymbolic")

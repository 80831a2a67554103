# One libFuzzer program for each file of tests/fuzz. They link a second copy of the readers, built
# with coverage, ASan and UBSan, ahead of the compiler.
set(fuzzed_sources ${sources})
list(FILTER fuzzed_sources INCLUDE REGEX "/src/(base|ir|front)/|/runtime/library/")
list(FILTER fuzzed_sources EXCLUDE REGEX "/src/(front/llvm/|base/runtime_bitcode)")
add_library(fuzzed STATIC EXCLUDE_FROM_ALL ${fuzzed_sources})
set_target_properties(fuzzed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(fuzzed PUBLIC compiler)
target_compile_options(fuzzed PUBLIC
  -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_link_options(fuzzed INTERFACE -fsanitize=fuzzer,address,undefined -Wl,--as-needed)

# Tracing comparisons finds the magic numbers of binary formats. On text it only takes the time.
set(textual_sources ${fuzzed_sources})
list(FILTER textual_sources INCLUDE REGEX "/src/(ir/|base/(arena|map))")
set_property(SOURCE ${textual_sources} APPEND PROPERTY COMPILE_OPTIONS
  "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,fuzzed>:-fno-sanitize-coverage=trace-cmp>")

file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/*.c)
foreach(source ${fuzzers})
  get_filename_component(name "${source}" NAME_WE)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(fuzz-${name} PRIVATE fuzzed)
  set_target_properties(fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY fuzz OUTPUT_NAME ${name})
endforeach()

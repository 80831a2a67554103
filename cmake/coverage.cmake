# cotan with a mark for each piece of code that runs. Its processes exec, fork and end without exit
# handlers, so the marks live in a mapped file, one for each program. They are flags, since
# processes that share counts would lose some.
if(COTAN_COVERAGE)
  add_compile_options("-fprofile-instr-generate=${PROJECT_BINARY_DIR}/profiles/%m.profraw"
    -fprofile-continuous -fcoverage-mapping "SHELL:-mllvm -enable-single-byte-coverage" -g0)
  add_link_options(-fprofile-instr-generate)
endif()

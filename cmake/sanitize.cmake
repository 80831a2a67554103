# cotan under ASan and UBSan. The plugin runs inside an lld that has no sanitizer, so everything
# uses ASan's shared runtime.
if(COTAN_SANITIZE)
  execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND "${CMAKE_C_COMPILER}" -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
    OUTPUT_VARIABLE asan_runtime)
  get_filename_component(asan_folder "${asan_runtime}" DIRECTORY)
  add_compile_definitions(CT_ASAN_RUNTIME="${asan_runtime}")
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined -shared-libasan "-Wl,-rpath,${asan_folder}")
endif()

# The runtime is compiled to one bitcode module, which src/base/runtime_bitcode.c embeds.
# cotan links it into the user's program as IR, so that no user's link needs a library of ours.
# Models are differentiated like the user's own code, so no LLVM pass may touch them here.
set(runtime_flags -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -O2 -fPIC -fno-math-errno -fexceptions
                  "-I${PROJECT_SOURCE_DIR}/runtime")
# runtime/parallel and runtime/fortran are modules apart, which join only programs that need them.
set(runtime_kinds runtime parallel fortran)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/runtime")

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime/*.c)
list(FILTER runtime_sources EXCLUDE REGEX "/runtime/library/")
foreach(source ${runtime_sources})
  file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}/runtime" "${source}")
  if(name MATCHES "(^|/)models/")
    set(passes -Xclang -disable-llvm-passes)
  else()
    # src/front/llvm/reach.c tells by the attribute that the program has no pointers to these.
    set(passes -fno-vectorize -fno-slp-vectorize -fno-unroll-loops
               -Xclang -default-function-attr -Xclang cotan-support)
  endif()
  string(REPLACE "/" "-" flat_name "${name}")
  set(part "${PROJECT_BINARY_DIR}/runtime/${flat_name}.bc")
  add_custom_command(OUTPUT "${part}" DEPENDS "${source}" DEPFILE "${part}.d" VERBATIM
    COMMAND "${CMAKE_C_COMPILER}" ${runtime_flags} ${passes} -emit-llvm -c "${source}" -o "${part}"
            -MD -MF "${part}.d"
    COMMENT "Building bitcode for runtime/${name}")
  if(name MATCHES "^(parallel|fortran)/")
    list(APPEND ${CMAKE_MATCH_1}_parts "${part}")
  else()
    list(APPEND runtime_parts "${part}")
  endif()
endforeach()

# /dev/null reads as an empty module.
foreach(kind ${runtime_kinds})
  set(module "${PROJECT_BINARY_DIR}/runtime/${kind}.bc")
  list(APPEND runtime_modules "${module}")
  add_custom_command(OUTPUT "${module}" DEPENDS ${${kind}_parts} VERBATIM
    COMMAND "${COTAN_LLVM}/bin/llvm-link" /dev/null ${${kind}_parts} -o "${module}"
    COMMENT "Linking ${kind}.bc")
endforeach()
add_custom_target(runtime DEPENDS ${runtime_modules})
set_source_files_properties(src/base/runtime_bitcode.c PROPERTIES
  OBJECT_DEPENDS "${runtime_modules}"
  COMPILE_OPTIONS "--embed-dir=${PROJECT_BINARY_DIR}/runtime;-Wno-c23-extensions")
set_source_files_properties(src/back/export.c src/explain/page.c PROPERTIES
  COMPILE_OPTIONS "--embed-dir=${PROJECT_SOURCE_DIR}/runtime;-Wno-c23-extensions")

# The code that every library's wrapper has, with the flags of src/driver/build.c.
set(common_source "${PROJECT_SOURCE_DIR}/runtime/library/common.h")
set(common_object "${PROJECT_BINARY_DIR}/lib/cotan/common.o")
add_custom_command(OUTPUT "${common_object}" DEPENDS "${common_source}" VERBATIM
  DEPFILE "${PROJECT_BINARY_DIR}/runtime/common.d"
  COMMAND "${CMAKE_C_COMPILER}" -std=gnu11 -D_GNU_SOURCE -O1 -fPIC -fvisibility=hidden
          -ffunction-sections -fdata-sections -x c -c "${common_source}" -o "${common_object}"
          -MD -MF "${PROJECT_BINARY_DIR}/runtime/common.d"
  COMMENT "Building the common part of wrappers")
add_custom_target(wrapper-common ALL DEPENDS "${common_object}")

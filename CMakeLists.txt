# The compiler is one static library. The command, the plugin and the unit tests link against it.
# Sources are found by globbing, so a new file needs no change here.
cmake_minimum_required(VERSION 3.20)

set(COTAN_LLVM "/usr/lib/llvm-22" CACHE PATH "The folder that holds LLVM 22, clang and lld")
option(COTAN_SANITIZE "Build cotan itself under ASan and UBSan" OFF)
option(COTAN_COVERAGE "Record which of cotan's own lines run" OFF)
set(CMAKE_C_COMPILER "${COTAN_LLVM}/bin/clang")
set(CMAKE_CXX_COMPILER "${COTAN_LLVM}/bin/clang++")
set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "")
# CMake's own flags for this build type would turn the asserts off.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g" CACHE STRING "")
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O2 -g1" CACHE STRING "")
project(cotan VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-Wall -Wextra $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)
add_link_options(-fuse-ld=lld)
find_library(LLVM_LIBRARY LLVM-22 PATHS "${COTAN_LLVM}/lib" NO_DEFAULT_PATH REQUIRED)
include(cmake/sanitize.cmake)
include(cmake/coverage.cmake)
include(cmake/runtime.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cpp runtime/library/*.c)
list(FILTER sources EXCLUDE REGEX "/src/driver/main(_llvm)?\\.c$")
add_library(compiler STATIC ${sources})
add_dependencies(compiler runtime)
target_include_directories(compiler PUBLIC src)
target_include_directories(compiler SYSTEM PUBLIC "${COTAN_LLVM}/include")
target_compile_definitions(compiler PUBLIC
  _GNU_SOURCE CT_VERSION="${PROJECT_VERSION}" CT_LLVM_BIN="${COTAN_LLVM}/bin")
target_link_libraries(compiler PUBLIC "${LLVM_LIBRARY}" jansson zip m)
include(cmake/onnx.cmake)
include(cmake/fortran.cmake)

# The build folder is laid out like an installation: the command finds the rest from its own path.
add_executable(cotan src/driver/main.c)
add_executable(cotan-llvm src/driver/main_llvm.c)
add_library(cotan-plugin MODULE plugin/plugin.cpp)
foreach(target cotan cotan-llvm cotan-plugin)
  target_link_libraries(${target} PRIVATE compiler)
  target_link_options(${target} PRIVATE -Wl,--as-needed -Wl,-z,defs)
  set_target_properties(${target} PROPERTIES
    PREFIX "" RUNTIME_OUTPUT_DIRECTORY lib/cotan LIBRARY_OUTPUT_DIRECTORY lib/cotan)
endforeach()
set_target_properties(cotan PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
add_dependencies(cotan-llvm wrapper-common)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin" "${PROJECT_BINARY_DIR}/lib/cotan")
set(tool_aliases ld.lld rustc-wrapper rustdoc)
set(command_aliases cc c++ fortran llvm-ar llvm-ranlib)
foreach(tool ${tool_aliases})
  file(CREATE_LINK ../../bin/cotan "${PROJECT_BINARY_DIR}/lib/cotan/${tool}" SYMBOLIC)
endforeach()
foreach(alias ${command_aliases})
  file(CREATE_LINK cotan "${PROJECT_BINARY_DIR}/bin/cotan-${alias}" SYMBOLIC)
endforeach()
# The compilers search this folder. One such as /usr/include would upset the order of their own.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/lib/cotan/include" SYMBOLIC)
# `cotan build` compiles the wrapper from these sources, and for another architecture all of them.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/runtime" "${PROJECT_BINARY_DIR}/lib/cotan/runtime" SYMBOLIC)

file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.c)
add_custom_target(unit-tests)
foreach(source ${unit_sources})
  get_filename_component(name "${source}" NAME_WE)
  add_executable(unit-${name} EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(unit-${name} PRIVATE compiler cmocka)
  set_target_properties(unit-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit OUTPUT_NAME ${name})
  add_dependencies(unit-tests unit-${name})
endforeach()

include(cmake/bindings.cmake)
include(cmake/install.cmake)
include(cmake/fuzz.cmake)
include(cmake/emulator.cmake)

file(GENERATE OUTPUT test-settings.json
  CONTENT "{\"llvm\": \"${COTAN_LLVM}\", \"asan_runtime\": \"${asan_runtime}\"}\n")

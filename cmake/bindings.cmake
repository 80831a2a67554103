# libcotan, and the files by which CMake and pkg-config find cotan. They work in the build folder too.

# Ordinary programs load the library, so it never gets the sanitizers. Its tests build it with them.
file(GLOB library_sources CONFIGURE_DEPENDS bindings/c/*.c)
add_library(libcotan SHARED ${library_sources})
target_include_directories(libcotan PRIVATE include)
target_compile_definitions(libcotan PRIVATE _GNU_SOURCE CT_VERSION="${PROJECT_VERSION}")
target_link_libraries(libcotan PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(libcotan PROPERTIES
  OUTPUT_NAME cotan SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY lib
  COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "-fuse-ld=lld;-Wl,-z,defs")
configure_file(bindings/c/cotan.pc.in lib/pkgconfig/cotan.pc @ONLY)

foreach(file cotanConfig.cmake launch.sh)
  configure_file(bindings/cmake/${file} lib/cmake/cotan/${file} COPYONLY)
endforeach()
include(CMakePackageConfigHelpers)
write_basic_package_version_file(lib/cmake/cotan/cotanConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)

file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/bindings/rust" "${PROJECT_BINARY_DIR}/lib/cotan/rust" SYMBOLIC)

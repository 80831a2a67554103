# The module for `use cotan`. It holds only interfaces, so it has no object file.
# The glob notices a flang that is installed later.
file(GLOB flang CONFIGURE_DEPENDS "${COTAN_LLVM}/bin/flang")
set(module_folder "${PROJECT_BINARY_DIR}/lib/cotan/fortran")
set(module_source "${PROJECT_SOURCE_DIR}/bindings/fortran/cotan.f90")
if(flang)
  file(MAKE_DIRECTORY "${module_folder}")
  add_custom_command(OUTPUT "${module_folder}/cotan.mod" DEPENDS "${module_source}" VERBATIM
    COMMAND "${flang}" -fsyntax-only -module-dir "${module_folder}" "${module_source}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${module_folder}/cotan.mod"
    COMMENT "Building the Fortran module")
  add_custom_target(fortran-module ALL DEPENDS "${module_folder}/cotan.mod")
endif()

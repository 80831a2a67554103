# find_package(cotan) gives the command as cotan::cotan, the library of <cotan/compiler.h> as
# cotan::compiler, and two functions. All paths follow from this file's own.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(cotan_FOUND FALSE)
  set(cotan_NOT_FOUND_MESSAGE "cotan needs CMake 3.21 or later")
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

if(NOT TARGET cotan::cotan)
  file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" _cotan_root)  # /lib may lead to /usr/lib
  get_filename_component(_cotan_root "${_cotan_root}/../../.." ABSOLUTE)
  add_executable(cotan::cotan IMPORTED GLOBAL)
  set_target_properties(cotan::cotan PROPERTIES
    IMPORTED_LOCATION "${_cotan_root}/bin/cotan" COTAN_ROOT "${_cotan_root}")
  add_library(cotan::compiler SHARED IMPORTED GLOBAL)
  set_target_properties(cotan::compiler PROPERTIES
    IMPORTED_LOCATION "${_cotan_root}/lib/libcotan.so.1" IMPORTED_SONAME libcotan.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_cotan_root}/lib/cotan/include")
  unset(_cotan_root)
endif()

# cotan_enable_derivatives(TARGET... [STRICT] [TAPE_BUDGET size])
#
# cotan compiles and links these targets, whichever compilers the rest of the project has.
function(cotan_enable_derivatives)
  cmake_parse_arguments(PARSE_ARGV 0 arg "STRICT" "TAPE_BUDGET" "")
  if(NOT arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: cotan_enable_derivatives(TARGET... [STRICT] [TAPE_BUDGET size])")
  endif()
  get_target_property(root cotan::cotan COTAN_ROOT)
  set(launcher sh "${root}/lib/cmake/cotan/launch.sh" "${root}/bin/cotan")
  foreach(target IN LISTS arg_UNPARSED_ARGUMENTS)
    if(NOT TARGET "${target}")
      message(FATAL_ERROR "cotan_enable_derivatives: '${target}' is not a target")
    endif()
    _cotan_check_fortran("${target}" "${root}")
    set_target_properties("${target}" PROPERTIES
      C_COMPILER_LAUNCHER "${launcher};cc" CXX_COMPILER_LAUNCHER "${launcher};c++"
      C_LINKER_LAUNCHER "${launcher};cc" CXX_LINKER_LAUNCHER "${launcher};c++"
      CXX_SCAN_FOR_MODULES OFF)
    # Editors find the headers by this, and make notices that the objects are out of date.
    target_include_directories("${target}" SYSTEM PRIVATE
      "$<$<COMPILE_LANGUAGE:C,CXX>:${root}/lib/cotan/include>")
    if(arg_STRICT)
      target_link_options("${target}" PRIVATE --cotan-strict)
    endif()
    if(DEFINED arg_TAPE_BUDGET)
      target_link_options("${target}" PRIVATE "--cotan-tape-budget=${arg_TAPE_BUDGET}")
    endif()
  endforeach()
endfunction()

# Compilers of Fortran share neither flags nor modules, so one cannot stand in for another.
function(_cotan_check_fortran target root)
  get_target_property(sources "${target}" SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.[fF](or|[0-9][0-9])?$")
  if(sources AND NOT CMAKE_Fortran_COMPILER MATCHES "cotan-fortran$")
    message(FATAL_ERROR "'${target}' has Fortran, so configure a new build folder with "
                        "-DCMAKE_Fortran_COMPILER=${root}/bin/cotan-fortran")
  endif()
endfunction()

# cotan_add_model(NAME INPUT... [STATIC] [ENTRY f] [TARGET t] [GRAD a...] [JVP a...]
#                 [JACOBIAN a...] [HVP a...] [ARGS spec...] [OPTIONS word...] [DEPENDS file...])
#
# Runs `cotan build`, and makes NAME a target to link against, whose header is NAME.h. Its property
# COTAN_FOLDER is where the library and its weights are.
function(cotan_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC" "ENTRY;TARGET"
                        "GRAD;JVP;JACOBIAN;HVP;ARGS;OPTIONS;DEPENDS")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "cotan_add_model: '${name}' has no input")
  elseif(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "cotan_add_model: ${arg_KEYWORDS_MISSING_VALUES} needs a value")
  endif()
  set(inputs "")
  foreach(input IN LISTS arg_UNPARSED_ARGUMENTS)
    get_filename_component(input "${input}" ABSOLUTE)
    list(APPEND inputs "${input}")
  endforeach()
  set(words "")
  set(arg_ARG "${arg_ARGS}")
  foreach(keyword ENTRY TARGET GRAD JVP JACOBIAN HVP ARG)
    string(TOLOWER "--${keyword}=" option)
    list(TRANSFORM arg_${keyword} PREPEND "${option}" OUTPUT_VARIABLE more)
    list(APPEND words ${more})
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.cotan")
  set(library "${folder}/lib${name}.so")
  set(needed "")
  if(arg_STATIC)
    set(library "${folder}/lib${name}.a")
    list(APPEND words --static --embed-weights)
    set(needed ${arg_OPTIONS})
    list(FILTER needed INCLUDE REGEX "^-[lL].")
    if(inputs MATCHES "\\.(cc|cpp|cxx|C)(;|$)")
      list(APPEND needed stdc++)
    endif()
    list(APPEND needed m)
  endif()

  get_target_property(root cotan::cotan COTAN_ROOT)
  add_custom_command(OUTPUT "${library}" "${folder}/${name}.h" VERBATIM
    COMMAND cotan::cotan build ${inputs} --name "${name}" -o "${folder}" ${words} ${arg_OPTIONS}
    DEPENDS ${inputs} ${arg_DEPENDS} "${root}/lib/cotan/cotan-llvm"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building the model ${name}")
  add_library("${name}" INTERFACE "${library}" "${folder}/${name}.h")
  target_include_directories("${name}" INTERFACE "${folder}")
  target_link_libraries("${name}" INTERFACE "${library}" ${needed})
  set_target_properties("${name}" PROPERTIES COTAN_FOLDER "${folder}")
endfunction()

cmake_policy(POP)

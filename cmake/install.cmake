# An installation has the layout of the build folder, with copies in place of its links to the
# sources. Nothing in it names its own place or the checkout's.
set(built "${PROJECT_BINARY_DIR}")
set(litter PATTERN __pycache__ EXCLUDE PATTERN target EXCLUDE PATTERN Cargo.lock EXCLUDE)

# cotan compiles all that it finds in the runtime's folder, so no file of an older version may stay.
install(CODE [[file(REMOVE_RECURSE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/cotan/runtime")]])
install(TARGETS cotan DESTINATION bin)
install(TARGETS cotan-llvm cotan-plugin DESTINATION lib/cotan)
install(TARGETS libcotan DESTINATION lib)
set_target_properties(cotan-llvm cotan-plugin PROPERTIES
  INSTALL_RPATH "$ORIGIN/llvm/lib;${COTAN_LLVM}/lib")
foreach(alias ${command_aliases})
  install(FILES "${built}/bin/cotan-${alias}" DESTINATION bin)
endforeach()
foreach(tool ${tool_aliases} common.o)
  install(FILES "${built}/lib/cotan/${tool}" DESTINATION lib/cotan)
endforeach()
install(DIRECTORY include runtime DESTINATION lib/cotan)
install(DIRECTORY include/cotan DESTINATION include)
install(DIRECTORY "${built}/lib/cmake" "${built}/lib/pkgconfig" DESTINATION lib)

install(DIRECTORY bindings/rust DESTINATION lib/cotan OPTIONAL ${litter} PATTERN tests EXCLUDE)
install(DIRECTORY bindings/fortran "${built}/lib/cotan/fortran" DESTINATION lib/cotan OPTIONAL)
install(DIRECTORY bindings/python/cotan DESTINATION lib/python3/dist-packages ${litter})
install(FILES README.md LICENSE DESTINATION share/doc/cotan)
install(DIRECTORY docs examples DESTINATION share/doc/cotan ${litter})

# The command writes its own man page and completion. An earlier copy may be root's.
function(install_manual form folder file)
  install(CODE "
    file(REMOVE [[${built}/manual/${file}]])
    execute_process(COMMAND [[${built}/bin/cotan]] manual ${form}
                    OUTPUT_FILE [[${built}/manual/${file}]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES "${built}/manual/${file}" DESTINATION "share/${folder}")
endfunction()
file(MAKE_DIRECTORY "${built}/manual")
install_manual(man man/man1 cotan.1)
install_manual(bash bash-completion/completions cotan)
install_manual(zsh zsh/vendor-completions _cotan)
install_manual(fish fish/vendor_completions.d cotan.fish)
foreach(alias cotan-cc cotan-c++ cotan-fortran)
  file(CREATE_LINK cotan.1 "${built}/manual/${alias}.1" SYMBOLIC)
  file(CREATE_LINK cotan "${built}/manual/${alias}" SYMBOLIC)
  install(FILES "${built}/manual/${alias}.1" DESTINATION share/man/man1)
  install(FILES "${built}/manual/${alias}" DESTINATION share/bash-completion/completions)
endforeach()

# An LLVM that set-up put into the checkout would go with that, so the installation gets a copy.
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR "${COTAN_LLVM}" NORMALIZE llvm_is_in_checkout)
if(llvm_is_in_checkout)
  install(DIRECTORY "${COTAN_LLVM}/" DESTINATION lib/cotan/llvm USE_SOURCE_PERMISSIONS MESSAGE_NEVER
    REGEX "/lib(LLVM|clang[A-Z]|lld[A-Z])[^/]*\\.a$|/include/(llvm|clang|lld)$" EXCLUDE
    REGEX "/(conda-meta|share/(doc|man))$" EXCLUDE)
endif()

# ---- The Debian package ----

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The cotan project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ahead-of-time differentiating compiler")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Compiles C, C++, Rust, Fortran, MLIR, PyTorch exports and ONNX models to native
code for their values and derivatives, which needs no framework to run.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/cmake/debian/prerm")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "flang-22, libomp-22-dev, python3-numpy")
if(COTAN_LLVM STREQUAL "/usr/lib/llvm-22")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, lld-22, llvm-22")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libjansson4, libzip4, libprotobuf-c1")
endif()
include(CPack)

# The ONNX importer reads models with protobuf-c, through code that is generated from ONNX's own schema.
# Where those are missing, cotan is built without that importer, and says so when it meets a model.
find_program(PROTOC_C protoc-c)
# conda-forge's clang has a system root of its own, and searches neither of Debian's folders.
find_library(PROTOBUF_C_LIBRARY protobuf-c PATHS "/usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu")
find_path(PROTOBUF_C_HEADERS protobuf-c/protobuf-c.h)
find_file(ONNX_SCHEMA onnx/onnx.proto)
if(PROTOC_C AND PROTOBUF_C_LIBRARY AND PROTOBUF_C_HEADERS AND ONNX_SCHEMA)
  set(generated "${PROJECT_BINARY_DIR}/generated")
  get_filename_component(schema_folder "${ONNX_SCHEMA}" DIRECTORY)
  file(MAKE_DIRECTORY "${generated}")
  add_custom_command(OUTPUT "${generated}/onnx.pb-c.c" "${generated}/onnx.pb-c.h" VERBATIM
    DEPENDS "${ONNX_SCHEMA}"
    COMMAND "${PROTOC_C}" "-I${schema_folder}" "--c_out=${generated}" onnx.proto)
  target_sources(compiler PRIVATE "${generated}/onnx.pb-c.c")
  target_include_directories(compiler SYSTEM PUBLIC "${generated}")
  # The whole folders would hide that clang's own headers and libraries.
  if(NOT PROTOBUF_C_HEADERS IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
    file(CREATE_LINK "${PROTOBUF_C_HEADERS}/protobuf-c" "${generated}/protobuf-c" SYMBOLIC)
    file(CREATE_LINK "${PROTOBUF_C_LIBRARY}" "${generated}/libprotobuf-c.so" SYMBOLIC)
    set(PROTOBUF_C_LIBRARY "${generated}/libprotobuf-c.so")
  endif()
  target_compile_definitions(compiler PUBLIC CT_HAS_ONNX)
  target_link_libraries(compiler PUBLIC "${PROTOBUF_C_LIBRARY}")
else()
  message(WARNING "Building without ONNX, which needs protobuf-c and onnx/onnx.proto")
  file(GLOB onnx_sources src/front/onnx/*.c)
  set_source_files_properties(${onnx_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()

cmake_minimum_required(VERSION 3.21)
project(user C CXX)
find_package(cotan 0.1 REQUIRED)
find_package(cotan REQUIRED)

add_library(cube STATIC cube.c)
add_executable(gradient gradient.c)
add_executable(gradient-cxx gradient.cpp)
target_link_libraries(gradient cube)
target_link_libraries(gradient-cxx PRIVATE cube)
cotan_enable_derivatives(gradient gradient-cxx cube STRICT TAPE_BUDGET 16M)

# This program is built by the project's own compiler.
cotan_add_model(net "${MODEL}" GRAD x)
cotan_add_model(volume cube.c STATIC ENTRY box ARGS "sides:in[1,3]" JVP sides OPTIONS --wrapper-opt O0)
configure_file(models.c.in models.c COPYONLY)
add_executable(models "${PROJECT_BINARY_DIR}/models.c")
target_link_libraries(models PRIVATE net volume cotan::compiler)

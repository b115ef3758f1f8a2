# For this machine:  cmake -B build && cmake --build build
# For another:       CC=aarch64-linux-gnu-gcc cmake -B build-arm -DSTATIC_RUNNER=ON && cmake --build build-arm
cmake_minimum_required(VERSION 3.18)
project(my_backend LANGUAGES C)

option(STATIC_RUNNER "Link the runner statically, so that the target needs no libraries" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra)

# Add your sources and libraries here.
add_library(kernels OBJECT my_backend.c)
target_include_directories(kernels PRIVATE include)

# --backend build/libmy_backend.so
add_library(my_backend MODULE)
set_target_properties(my_backend PROPERTIES PREFIX lib SUFFIX .so)
target_link_libraries(my_backend PRIVATE kernels)

# --backend 'remote:COMMAND build/my_backend_runner', for a target with no Python
include(remote/runner.cmake)
lcts_add_runner(my_backend_runner LINKED)
target_link_libraries(my_backend_runner PRIVATE kernels $<$<BOOL:${STATIC_RUNNER}>:-static>)

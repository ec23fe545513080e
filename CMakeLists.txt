cmake_minimum_required(VERSION 3.22)
project(matchstick VERSION 0.1.0 LANGUAGES CXX)

option(MATCHSTICK_CUDA "Build the CUDA back end if there is a CUDA Toolkit" ON)
option(MATCHSTICK_TESTS "Build the tests, examples and benchmarks" OFF)
option(MATCHSTICK_WERROR "Treat warnings as errors" OFF)
set(MATCHSTICK_SANITIZE "" CACHE STRING "The value of -fsanitize for a build without CUDA, if any")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/cuda.cmake)
include(cmake/targets.cmake)

add_subdirectory(kernels)
add_subdirectory(layers)
add_subdirectory(core)
add_subdirectory(apps)

if(MATCHSTICK_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()

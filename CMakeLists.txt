cmake_minimum_required(VERSION 3.22)
project(matchstick VERSION 2.0.0 LANGUAGES CXX
        DESCRIPTION "Trains small dense neural networks on an NVIDIA GPU or a CPU")

set(MATCHSTICK_CUDA ON CACHE STRING
    "Whether to build the CUDA back end: ON (where it can work), REQUIRED or OFF")
option(MATCHSTICK_TESTS "Build the tests, examples and benchmarks" OFF)
option(MATCHSTICK_PYTHON "Build the Python package" OFF)
option(MATCHSTICK_WERROR "Treat warnings as errors" OFF)
set(MATCHSTICK_SANITIZE "" CACHE STRING "The value of -fsanitize for a build without CUDA, if any")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/cache.cmake)
include(cmake/cuda.cmake)
include(cmake/dependencies.cmake)
if(matchstick_missing)
  message(FATAL_ERROR "Not found: ${matchstick_missing}. scripts/packages.sh names the packages.")
endif()
include(cmake/targets.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(GNUInstallDirs)
endif()

add_subdirectory(kernels)
add_subdirectory(layers)
add_subdirectory(core)

# A parent project builds only the libraries that it links, and installs nothing of ours.
if(NOT PROJECT_IS_TOP_LEVEL)
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
  return()
endif()

if(MATCHSTICK_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
add_subdirectory(apps)
if(NOT SKBUILD)  # A wheel has its own rules, in apps/python.
  include(cmake/install.cmake)
  include(cmake/package.cmake)
endif()

if(MATCHSTICK_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()

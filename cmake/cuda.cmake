# Sets MATCHSTICK_HAS_CUDA, and enables the CUDA language where there is a toolkit.

set(MATCHSTICK_HAS_CUDA OFF)
if(MATCHSTICK_CUDA)
  # check_language(CUDA) would miss a toolkit that is not on PATH.
  find_program(MATCHSTICK_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc
               HINTS ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH}
               PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
endif()
if(NOT MATCHSTICK_CUDA OR NOT MATCHSTICK_NVCC)
  message(STATUS "Matchstick: building for the CPU only")
  return()
endif()

execute_process(COMMAND ${MATCHSTICK_NVCC} --version OUTPUT_VARIABLE nvcc_banner)
string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" nvcc_banner "${nvcc_banner}")
if(CMAKE_MATCH_1 VERSION_LESS 12.4)
  message(WARNING "Matchstick: building for the CPU only, since ${MATCHSTICK_NVCC} is older than 12.4")
  return()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE cards ERROR_QUIET)
  set(architecture 90a)
  if(cards MATCHES "^([0-9]+)\\.([0-9])" AND NOT cards MATCHES "^9\\.0")
    set(architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architecture}-real CACHE STRING "The GPUs to compile for")
endif()

set(CMAKE_CUDA_COMPILER ${MATCHSTICK_NVCC})
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
enable_language(CUDA)
# CMake before 3.25.2 doesn't know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
find_package(CUDAToolkit REQUIRED)
set(MATCHSTICK_HAS_CUDA ON)
message(STATUS "Matchstick: building for the CPU and for sm_${CMAKE_CUDA_ARCHITECTURES}")

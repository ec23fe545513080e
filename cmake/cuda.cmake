# Enables the CUDA language if the toolkit, the host compiler, the driver and the GPUs fit together,
# and sets MATCHSTICK_HAS_CUDA. The choice is made again each time that CMake runs.

include(${CMAKE_CURRENT_LIST_DIR}/cuda-choice.cmake)

# Architectures that an earlier run chose are not the user's, and the GPU may have changed since.
set(chosen_help "The GPUs to compile for")
get_property(help CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
if(help STREQUAL chosen_help AND (NOT DEFINED MATCHSTICK_CHOSEN_ARCHITECTURES
   OR CMAKE_CUDA_ARCHITECTURES STREQUAL MATCHSTICK_CHOSEN_ARCHITECTURES))
  unset(CMAKE_CUDA_ARCHITECTURES CACHE)
endif()
set(architectures "${CMAKE_CUDA_ARCHITECTURES}")
if(NOT architectures)
  set(architectures "$ENV{CUDAARCHS}")
endif()
set(given_architectures "${architectures}")

set(MATCHSTICK_HAS_CUDA OFF)
set(why_no_cuda "MATCHSTICK_CUDA is off")
if(MATCHSTICK_CUDA)
  # check_language(CUDA) would miss a toolkit that is not on PATH.
  find_program(MATCHSTICK_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc
               HINTS ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH}
               PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
  set(why_no_cuda "nvcc was not found")
  if(MATCHSTICK_NVCC)
    matchstick_choose_cuda(${MATCHSTICK_NVCC})
  endif()
endif()
if(why_no_cuda AND MATCHSTICK_CUDA STREQUAL REQUIRED)
  message(FATAL_ERROR "MATCHSTICK_CUDA is REQUIRED, but ${why_no_cuda}")
elseif(why_no_cuda)
  message(STATUS "Matchstick: building for the CPU only, because ${why_no_cuda}")
  if(PROJECT_IS_TOP_LEVEL)
    unset(MATCHSTICK_NVCC CACHE)  # The next run looks again, in case a better toolkit has come.
  endif()
  return()
endif()

if(given_architectures)
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures")
else()
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "${chosen_help}" FORCE)
  set(MATCHSTICK_CHOSEN_ARCHITECTURES "${architectures}" CACHE INTERNAL "")
endif()

# CMake never looks at a compiler twice, so it must forget a toolkit that has been replaced.
if(PROJECT_IS_TOP_LEVEL AND NOT MATCHSTICK_TOOLKIT STREQUAL "${MATCHSTICK_NVCC} ${toolkit}")
  file(REMOVE ${CMAKE_PLATFORM_INFO_DIR}/CMakeCUDACompiler.cmake)
  matchstick_forget("^CUDA(_.*_LIBRARY|_CUDART|Toolkit_(.*_LIBRARY|.*_DIR|NVCC_EXECUTABLE))$")
  set(MATCHSTICK_TOOLKIT "${MATCHSTICK_NVCC} ${toolkit}" CACHE INTERNAL "")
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

list(TRANSFORM architectures REPLACE "^([0-9]+[a-z]?)(-real)?$" "sm_\\1")
list(TRANSFORM architectures REPLACE "^(.+)-virtual$" "sm_\\1 and later (as PTX)")
list(JOIN architectures ", " architectures)
message(STATUS "Matchstick: building for the CPU and for ${architectures}")

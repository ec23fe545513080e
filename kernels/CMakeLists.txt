# The module comes in two parts, so that the command doesn't wait for operations that it never
# calls: `base` has what training needs, and `extra` has the rest. Each part has a CPU library and
# a CUDA one.

find_path(MATCHSTICK_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
find_path(MATCHSTICK_RANDOM123_INCLUDE Random123/philox.h REQUIRED)
include(CheckLibraryExists)
check_library_exists(mvec _ZGVdN8v_tanhf "" MATCHSTICK_HAS_LIBMVEC)

function(matchstick_cpu_kernels target)
  add_library(${target} STATIC ${ARGN})
  matchstick_own_target(${target})
  matchstick_public_headers(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${MATCHSTICK_HIGHWAY_INCLUDE}
                                                      ${MATCHSTICK_RANDOM123_INCLUDE})
  # These let loops vectorise and, unlike -ffast-math, change no result.
  target_compile_options(${target} PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)
  if(MATCHSTICK_HAS_LIBMVEC)
    target_compile_definitions(${target} PRIVATE MATCHSTICK_LIBMVEC)
    target_link_libraries(${target} PRIVATE mvec)
  endif()
endfunction()

# The CUDA back end registers itself before main(). Nothing refers to it, so `target` puts all of
# its objects on the link line. Without a toolkit, `target` is empty.
function(matchstick_cuda_kernels target)
  add_library(${target} INTERFACE)
  if(MATCHSTICK_HAS_CUDA)
    add_library(${target}_objects OBJECT ${ARGN})
    matchstick_own_target(${target}_objects)
    set_property(TARGET ${target}_objects PROPERTY UNITY_BUILD OFF)
    target_link_libraries(${target}_objects PUBLIC matchstick_base CUDA::cudart CUDA::cublasLt)
    target_link_libraries(${target} INTERFACE ${target}_objects
                          $<TARGET_OBJECTS:$<TARGET_NAME:${target}_objects>>)
  endif()
endfunction()

set(extra_sources src/ops/arithmetic.cpp src/ops/derivatives.cpp src/ops/math.cpp)
file(GLOB_RECURSE base_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/*.cpp)
list(FILTER base_sources EXCLUDE REGEX ^src/cuda/[^/]+$)  # The fused engine's planner needs no CUDA.
list(REMOVE_ITEM base_sources ${extra_sources})
matchstick_cpu_kernels(matchstick_base ${base_sources})
target_link_libraries(matchstick_base PRIVATE Threads::Threads)
# Highway includes this file once for each instruction set. Unoptimised, it is a hundred times slower.
set_source_files_properties(src/cpu/fused/targets.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS -O2)
file(GLOB_RECURSE fused_cuda_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     src/cuda/fused/*.cu)
matchstick_cuda_kernels(matchstick_base_cuda
  src/cuda/activations.cu
  src/cuda/backend.cu
  src/cuda/basics.cu
  src/cuda/blas.cpp
  src/cuda/encodings.cu
  ${fused_cuda_sources}
  src/cuda/queue.cpp
  src/cuda/training.cu)
# Exact division and square roots have branches that slow a step of 4 us, and 16 bits can't show the
# difference. The kernel that predicts keeps about 20 bits, so it is compiled without these options.
list(FILTER fused_cuda_sources EXCLUDE REGEX prediction)
set_property(SOURCE ${fused_cuda_sources}
             PROPERTY COMPILE_OPTIONS
             --prec-div=false --prec-sqrt=false --ftz=true -DMATCHSTICK_QUICK_MATH)

matchstick_cpu_kernels(matchstick_extra ${extra_sources})
target_link_libraries(matchstick_extra PUBLIC matchstick_base)
matchstick_cuda_kernels(matchstick_extra_cuda
  src/cuda/arithmetic.cu
  src/cuda/derivatives.cu
  src/cuda/math.cu)

matchstick_public_name(matchstick_extra kernels_cpu)
add_library(matchstick_kernels INTERFACE)
target_link_libraries(matchstick_kernels INTERFACE matchstick_base_cuda matchstick_extra_cuda
                                                   matchstick_extra)
matchstick_public_name(matchstick_kernels kernels)

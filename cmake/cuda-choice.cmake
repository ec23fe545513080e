# Decides which GPUs to compile for, from what nvcc and nvidia-smi say. It enables no language, so
# the tests can run it in script mode.

set(matchstick_oldest_cuda 12.4)
set(matchstick_oldest_architecture 75)  # The fused kernels use movmatrix, which came with sm_75.

# Sets `cards` to the distinct compute capabilities here, such as 86 for 8.6, and `driver` to the
# newest CUDA version that the driver runs. Each is empty if nvidia-smi doesn't give it.
function(matchstick_query_gpus)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE text ERROR_QUIET TIMEOUT 20)
  # Warnings, and errors about one card, can stand between the lines of the other cards.
  string(REPLACE "\n" "\n\n" text "\n${text}\n")
  string(REGEX MATCHALL "\n *[1-9][0-9]?\\.[0-9][ \r]*\n" cards "${text}")
  list(TRANSFORM cards REPLACE "[^0-9]" "")
  list(REMOVE_DUPLICATES cards)
  list(SORT cards COMPARE NATURAL)
  set(cards "${cards}" PARENT_SCOPE)

  execute_process(COMMAND nvidia-smi OUTPUT_VARIABLE text ERROR_QUIET TIMEOUT 20)
  string(REGEX MATCH "CUDA[A-Z ]* Version *: *([0-9]+\\.[0-9]+)" text "${text}")
  set(driver "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

# Sets `architectures` to what this machine's GPUs need from an nvcc of version `toolkit`. If none
# of them can be used, it sets `why_no_cuda` instead.
function(matchstick_choose_architectures nvcc toolkit)
  matchstick_query_gpus()
  string(REGEX MATCH "^[0-9]+" toolkit_major ${toolkit})
  if(driver AND driver VERSION_LESS toolkit_major)
    set(why_no_cuda "the driver runs CUDA up to ${driver}, and ${nvcc} is CUDA ${toolkit}"
        PARENT_SCOPE)
    return()
  endif()
  if(NOT cards)
    message(STATUS "Matchstick: nvidia-smi shows no GPU, so the kernels are for an H100. "
                   "Set CMAKE_CUDA_ARCHITECTURES to build for another machine's GPU.")
    set(architectures 90a-real PARENT_SCOPE)
    return()
  endif()

  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  set(chosen "")
  set(problems "")
  foreach(card IN LISTS cards)
    set(nearest 0)
    foreach(architecture IN LISTS known)
      if(architecture LESS_EQUAL card AND architecture GREATER nearest)
        set(nearest ${architecture})
      endif()
    endforeach()
    if(nearest EQUAL 0)
      list(APPEND problems "CUDA ${toolkit} has dropped sm_${card}")
    elseif(nearest LESS matchstick_oldest_architecture)
      list(APPEND problems "sm_${card} is older than sm_${matchstick_oldest_architecture}")
    elseif(card EQUAL 90)
      list(APPEND chosen 90a-real)  # The fused engine uses instructions that only sm_90a has.
    elseif(card EQUAL nearest)
      list(APPEND chosen ${card}-real)
    elseif(driver AND driver VERSION_LESS toolkit)
      list(APPEND problems
           "CUDA ${toolkit} has only PTX for sm_${card}, which the ${driver} driver can't run")
    else()
      list(APPEND chosen ${nearest}-virtual)  # The driver compiles PTX for a newer card.
    endif()
  endforeach()

  list(REMOVE_DUPLICATES chosen)
  list(JOIN problems ", and " problems)
  if(NOT chosen)
    set(why_no_cuda "${problems}" PARENT_SCOPE)
  elseif(problems)
    message(STATUS "Matchstick: some GPUs here will not be used, because ${problems}")
  endif()
  set(architectures "${chosen}" PARENT_SCOPE)
endfunction()

# Sets `why_no_cuda` if nvcc can't build a program that uses what the kernels use. It may refuse
# the host compiler or the C library, or its toolkit may lack cuBLAS or cuRAND.
function(matchstick_try_nvcc nvcc)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/cuda_probe)
  file(WRITE ${probe}.cu [[
#include <cublasLt.h>
#include <curand.h>
#include <utility>
int main() { return cublasLtGetVersion() == 0; }
]])
  separate_arguments(flags UNIX_COMMAND "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS}")
  if(NOT "$ENV{CUDAHOSTCXX}" STREQUAL "")
    list(APPEND flags -ccbin $ENV{CUDAHOSTCXX})
  elseif(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND flags -ccbin ${CMAKE_CUDA_HOST_COMPILER})
  endif()
  execute_process(COMMAND ${nvcc} -std=c++20 ${flags} ${probe}.cu -o ${probe} -lcublasLt
                  RESULT_VARIABLE failed OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(failed)
    string(STRIP "${text}" text)
    string(SUBSTRING "${text}" 0 800 text)
    set(why_no_cuda "${nvcc} can't build a program. (CUDAHOSTCXX can name another host compiler \
for it.) It says:\n${text}" PARENT_SCOPE)
  endif()
endfunction()

# Sets `why_no_cuda` if the build must be for the CPU only. Otherwise it sets `toolkit` to nvcc's
# version, and chooses `architectures` unless the caller has set them.
function(matchstick_choose_cuda nvcc)
  set(why_no_cuda "")
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" banner "${banner}")
  set(toolkit "${CMAKE_MATCH_1}")
  if(NOT toolkit)
    set(why_no_cuda "${nvcc} doesn't run")
  elseif(toolkit VERSION_LESS matchstick_oldest_cuda)
    set(why_no_cuda "${nvcc} is CUDA ${toolkit}, which is older than ${matchstick_oldest_cuda}")
  elseif(NOT architectures)
    matchstick_choose_architectures(${nvcc} ${toolkit})
  endif()
  if(NOT why_no_cuda)
    matchstick_try_nvcc(${nvcc})
  endif()
  foreach(result why_no_cuda toolkit architectures)
    set(${result} "${${result}}" PARENT_SCOPE)
  endforeach()
endfunction()

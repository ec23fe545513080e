# Prints the choice that a build would make with the nvcc and nvidia-smi on PATH. Run it with -P.

cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/cuda-choice.cmake)
matchstick_choose_cuda(nvcc)
if(why_no_cuda)
  message(STATUS "CPU: ${why_no_cuda}")
else()
  message(STATUS "CUDA: [${architectures}]")
endif()

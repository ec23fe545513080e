find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(matchstick
  cli/arguments.cpp
  cli/evaluate.cpp
  cli/export.cpp
  cli/gradcheck.cpp
  cli/inspect.cpp
  cli/interruption.cpp
  cli/job.cpp
  cli/main.cpp
  cli/output.cpp
  cli/predict.cpp
  cli/progress.cpp
  cli/train.cpp)
matchstick_own_target(matchstick)
target_link_libraries(matchstick PRIVATE
  matchstick_core matchstick_base_cuda ${CMAKE_DL_LIBS} CLI11::CLI11 nlohmann_json::nlohmann_json)
add_subdirectory(../core/src/export export)
target_link_libraries(matchstick PRIVATE matchstick_export)
# Parsing arguments needs no speed, and CLI11 takes long to optimise.
set_property(SOURCE cli/main.cpp PROPERTY COMPILE_OPTIONS -O0)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_library(matchstick_mpi MODULE mpi/ranks.cpp)
  matchstick_own_target(matchstick_mpi)
  target_link_libraries(matchstick_mpi PRIVATE MPI::MPI_CXX)
  set_target_properties(matchstick_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/matchstick)
  set_property(TARGET matchstick APPEND PROPERTY BUILD_RPATH $ORIGIN/../lib/matchstick)
  add_dependencies(matchstick matchstick_mpi)
endif()

if(MATCHSTICK_TESTS)
  function(matchstick_example source library)
    get_filename_component(name ${source} NAME_WE)
    add_executable(example_${name} examples/${source})
    matchstick_own_target(example_${name})
    target_link_libraries(example_${name} PRIVATE ${library})
  endfunction()

  matchstick_example(embed.cpp matchstick::matchstick)
  matchstick_example(custom_layer.cpp matchstick::cpu)
  matchstick_example(from_memory.cpp matchstick::cpu)
  matchstick_example(threads.cpp matchstick::cpu)
  if(MATCHSTICK_HAS_CUDA)
    matchstick_example(device_step.cu matchstick::matchstick)
    matchstick_example(fused_map.cu matchstick::kernels)
    target_compile_options(example_fused_map PRIVATE --extended-lambda)
  endif()
endif()

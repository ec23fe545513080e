# Sets MPI_CXX_FOUND. MPI is optional, so an incomplete installation must not stop the build.

# Debian's openmpi-bin has the compiler wrapper, but not the headers and libraries that the wrapper
# names. FindMPI stops with an error on such a wrapper, so the wrapper is tried first.
find_program(mpi_wrapper NAMES ${MPI_CXX_COMPILER} mpicxx HINTS ${MPI_HOME} ENV MPI_HOME
             PATH_SUFFIXES bin NO_CACHE)
set(mpi_failed FALSE)
if(mpi_wrapper)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/mpi_probe)
  file(WRITE ${probe}.cpp "#include <mpi.h>\nint main() { return MPI_Finalize(); }\n")
  execute_process(COMMAND ${mpi_wrapper} -DOMPI_SKIP_MPICXX ${probe}.cpp -o ${probe}
                  RESULT_VARIABLE mpi_failed OUTPUT_QUIET ERROR_QUIET)
endif()

# What FindMPI cached about an incomplete or removed installation would make it fail again.
if(DEFINED CACHE{MPI_CXX_COMPILER_INCLUDE_DIRS}
   AND NOT (MPI_RESULT_CXX_test_mpi_normal AND EXISTS "${MPI_CXX_HEADER_DIR}/mpi.h"))
  matchstick_forget(
    "^MPI_(RESULT_.*|.*_LIBRARY|CXX_.*(DIRS?|NAMES|OPTIONS|DEFINITIONS|LINK_FLAGS))$")
endif()

if(mpi_failed)
  message(STATUS "Matchstick: building without MPI, because ${mpi_wrapper} can't build a program. "
                 "On Debian and Ubuntu it needs libopenmpi-dev.")
else()
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()

# The Python package. pip builds it through pyproject.toml. With MATCHSTICK_PYTHON, a plain build
# puts it in python/ for the tests, and needs an interpreter that has nanobind.

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_library(MATCHSTICK_SHARED_PROTOBUF_LITE libprotobuf-lite.so REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/src/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
matchstick_own_target(_native)
# Protobuf's static library can't go into a shared object.
target_link_libraries(_native PRIVATE matchstick_export matchstick_base_cuda
                                      ${MATCHSTICK_SHARED_PROTOBUF_LITE})
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
# The libraries do the heavy work, and nanobind takes long to optimise further.
set_property(TARGET _native nanobind-static APPEND PROPERTY COMPILE_OPTIONS -O1)
target_compile_features(nanobind-static PRIVATE cxx_std_20)

set(package ${PROJECT_BINARY_DIR}/python/matchstick)
set_property(TARGET _native PROPERTY LIBRARY_OUTPUT_DIRECTORY ${package})
if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/matchstick matchstick/*.py)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/matchstick/${module} ${package}/${module} SYMBOLIC)
  endforeach()
  return()
endif()

# Both keep the path of a CUDA Toolkit that the loader doesn't search.
set_property(TARGET _native matchstick PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _native DESTINATION matchstick)
install(TARGETS matchstick DESTINATION ${SKBUILD_SCRIPTS_DIR})
if(TARGET matchstick_mpi)
  set_property(TARGET matchstick PROPERTY INSTALL_RPATH $ORIGIN/../lib/matchstick)
  install(TARGETS matchstick_mpi DESTINATION ${SKBUILD_DATA_DIR}/lib/matchstick)
endif()

set(notices ${SKBUILD_METADATA_DIR}/licenses/notices)
matchstick_install_notices(${notices} libfmt-dev libutf8proc-dev)
file(GLOB licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
install(FILES ${licence} DESTINATION ${notices} RENAME nanobind)
# nanobind has a copy of robin-map, whose notice is the first comment of its header.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
string(REGEX REPLACE "#ifndef.*" "" notice "${header}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map "${notice}")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin-map DESTINATION ${notices})

# cpack makes a .deb and a tarball, named `matchstick`, or `matchstick-cuda` from a CUDA build.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME matchstick)
set(CPACK_PACKAGE_CONTACT "The Matchstick authors")
set(CPACK_PACKAGE_DESCRIPTION "The command, the static libraries with their headers and CMake \
package,\nthe config schema and the examples.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, dataset-fashion-mnist, openmpi-bin")
# These hold what dependencies.cmake looks for. deb-depends.cmake adds what the command needs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libfmt-dev, libutf8proc-dev, zlib1g-dev")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/deb-depends.cmake)
set(CPACK_MATCHSTICK_COMMAND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/matchstick)

if(MATCHSTICK_HAS_CUDA)
  set(CPACK_PACKAGE_NAME matchstick-cuda)
  set(CPACK_MATCHSTICK_CUDA ${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
  foreach(relation CONFLICTS PROVIDES REPLACES)
    set(CPACK_DEBIAN_PACKAGE_${relation} matchstick)
  endforeach()
endif()
set(CPACK_PACKAGE_FILE_NAME ${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})

include(CPack)

# cpack runs this to add the packages of the command's shared libraries to the .deb's dependencies.
# CPACK_DEBIAN_PACKAGE_SHLIBDEPS would also add those of optional modules.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(folder ${CPACK_PACKAGE_DIRECTORY}/shlibdeps)
file(WRITE ${folder}/debian/control "")  # dpkg-shlibdeps won't run without this file.
execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info ${CPACK_MATCHSTICK_COMMAND}
                WORKING_DIRECTORY ${folder} OUTPUT_VARIABLE found ERROR_VARIABLE problem)
if(NOT found MATCHES "shlibs:Depends=([^\n]+)")
  message(FATAL_ERROR "dpkg-shlibdeps, from dpkg-dev, failed: ${problem}")
endif()
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${CMAKE_MATCH_1}")

# Unless the toolkit is the distribution's own, its libraries come from NVIDIA's repository.
if(CPACK_MATCHSTICK_CUDA AND NOT found MATCHES "cudart")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS
         ", cuda-cudart-${CPACK_MATCHSTICK_CUDA}, libcublas-${CPACK_MATCHSTICK_CUDA}")
endif()

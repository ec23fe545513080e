# These rules say where `cmake --install` and cpack put each file.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/matchstick)
set(shared_folder ${CMAKE_INSTALL_DATADIR}/matchstick)

# The command keeps the path of a CUDA Toolkit that the loader doesn't search.
set_property(TARGET matchstick PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS matchstick)
if(TARGET matchstick_mpi)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET matchstick APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_libraries}/matchstick)
  install(TARGETS matchstick_mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/matchstick)
endif()

# The targets are exported in two sets, so that a machine with no CUDA Toolkit can load the first.
set(cpu_targets matchstick_base matchstick_extra matchstick_layers matchstick_core matchstick_cpu)
set(cuda_targets matchstick_base_cuda matchstick_extra_cuda matchstick_kernels matchstick_all)
if(MATCHSTICK_HAS_CUDA)
  list(APPEND cuda_targets matchstick_base_cuda_objects matchstick_extra_cuda_objects)
endif()
foreach(set cpu cuda)
  install(TARGETS ${${set}_targets} EXPORT matchstick-${set}
          OBJECTS DESTINATION ${CMAKE_INSTALL_LIBDIR}/matchstick
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT matchstick-${set} NAMESPACE matchstick:: DESTINATION ${package_folder})
endforeach()
install(DIRECTORY kernels/include/ layers/include/ core/include/ TYPE INCLUDE)

configure_file(cmake/matchstick-config.cmake.in package/matchstick-config.cmake @ONLY)
write_basic_package_version_file(package/matchstick-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
install(FILES cmake/dependencies.cmake DESTINATION ${package_folder})

# The configs name their data as ../data.
install(DIRECTORY configs data apps/examples DESTINATION ${shared_folder})
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
matchstick_install_notices(${CMAKE_INSTALL_DOCDIR}/notices)

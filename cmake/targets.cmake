if(MATCHSTICK_SANITIZE)
  string(APPEND CMAKE_CXX_FLAGS
         " -fsanitize=${MATCHSTICK_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")
endif()

# The .cpp files of each of a target's folders are compiled as one, which parses and instantiates
# their headers only once. Two files of one folder then can't use the same private name: change one,
# or give a file the property SKIP_UNITY_BUILD_INCLUSION.
function(matchstick_group_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    if(source MATCHES "([a-z_]+)/[^/]+\\.cpp$")
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${CMAKE_MATCH_1})
    endif()
  endforeach()
endfunction()

# Gives one of our own targets its warnings, and lets it include private headers by their path
# from the top of the project. None of this reaches a program that links the target.
function(matchstick_own_target target)
  matchstick_group_by_folder(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O3>)  # A parent may set no build type.
  set(cxx_flags -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
    list(APPEND cxx_flags -Wno-restrict)  # g++ 12 warns wrongly of "text" + std::string.
  endif()
  set(cuda_flags -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
  if(MATCHSTICK_WERROR)
    list(APPEND cxx_flags -Werror)
    list(APPEND cuda_flags -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
endfunction()

function(matchstick_public_headers target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
endfunction()

# Gives a target the name by which users link it, whether it is installed or not.
function(matchstick_public_name target name)
  add_library(matchstick::${name} ALIAS ${target})
  set_property(TARGET ${target} PROPERTY EXPORT_NAME ${name})
endfunction()

# Installs the licence notices of the libraries that are compiled in, and of any others that are
# named. They come from Debian's packages, if those are there.
function(matchstick_install_notices folder)
  foreach(package libcli11-dev libhwy-dev libonnx-dev libprotobuf-dev librandom123-dev
                  nlohmann-json3-dev ${ARGN})
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${folder} RENAME ${package} OPTIONAL)
  endforeach()
endfunction()

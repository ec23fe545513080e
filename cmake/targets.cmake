find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

if(MATCHSTICK_SANITIZE)
  string(APPEND CMAKE_CXX_FLAGS
         " -fsanitize=${MATCHSTICK_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")
endif()

# Gives one of our own targets its warnings, and lets it include private headers by their path
# from the top of the project. None of this reaches a program that links the target.
function(matchstick_own_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O3>)  # for a parent with no build type
  set(cxx_flags -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
    list(APPEND cxx_flags -Wno-restrict)  # g++ 12 gives it, wrongly, for "text" + std::string
  endif()
  set(cuda_flags -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
  if(MATCHSTICK_WERROR)
    list(APPEND cxx_flags -Werror)
    list(APPEND cuda_flags -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
endfunction()

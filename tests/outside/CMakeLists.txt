# A user's project, which scripts/check-install.sh and scripts/check-deb.sh build and test. It takes
# Matchstick from the git repository REPOSITORY at COMMIT, or else with find_package.
# BACK_END says what matchstick::matchstick should be: cuda, cpu or absent.

cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
enable_testing()

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(matchstick GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(matchstick)
  set(configs ${matchstick_SOURCE_DIR}/configs)
else()
  find_package(matchstick REQUIRED)
  find_path(configs digits.json PATH_SUFFIXES share/matchstick/configs REQUIRED)
endif()

if(TARGET matchstick OR TARGET matchstick_tests)
  message(FATAL_ERROR "Matchstick's own programs became part of this project")
endif()
if(BACK_END STREQUAL "absent" AND TARGET matchstick::matchstick)
  message(FATAL_ERROR "matchstick::matchstick is defined without the toolkit that it needs")
endif()

# Builds `source` with one of Matchstick's targets, and checks the back end that it gets.
function(program source library back_end)
  if(back_end STREQUAL "absent")
    return()
  endif()
  add_executable(with_${library} ${source})
  target_link_libraries(with_${library} PRIVATE matchstick::${library})
  # Every library on the link line then shows in ldd, whether it is used or not.
  target_link_options(with_${library} PRIVATE LINKER:--no-as-needed)
  add_test(NAME ${library}.Runs COMMAND with_${library} ${back_end} ${ARGN})
  if(back_end STREQUAL "cpu")
    add_test(NAME ${library}.NeedsNoCuda COMMAND ldd $<TARGET_FILE:with_${library}>)
    set_tests_properties(${library}.NeedsNoCuda PROPERTIES
                         PASS_REGULAR_EXPRESSION libfmt FAIL_REGULAR_EXPRESSION libcu)
  endif()
endfunction()

program(train.cpp matchstick ${BACK_END} ${configs}/diabetes.json)
program(train.cpp cpu cpu ${configs}/diabetes.json)
program(operations.cpp kernels ${BACK_END})
program(operations.cpp kernels_cpu cpu)

add_test(NAME NoFlagsLeakIn COMMAND grep "command.*/with_" compile_commands.json)
set_tests_properties(NoFlagsLeakIn PROPERTIES FAIL_REGULAR_EXPRESSION " -[DOWfm]")

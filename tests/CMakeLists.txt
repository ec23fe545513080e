find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_library(MATCHSTICK_ONNX_PROTO onnx_proto REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(fuzz|outside)/")
set(MATCHSTICK_SKIP_TEST_FILES "" CACHE STRING "A regular expression for test files to leave out")
if(MATCHSTICK_SKIP_TEST_FILES)
  list(FILTER sources EXCLUDE REGEX "${MATCHSTICK_SKIP_TEST_FILES}")
endif()
add_executable(matchstick_tests ${sources})
if(MATCHSTICK_HAS_CUDA)
  target_sources(matchstick_tests PRIVATE core/other_threads_test.cu core/streams_test.cu kernels/map_test.cu)
endif()
matchstick_own_target(matchstick_tests)
# Test files may share private names, so they save time with a precompiled header and are never
# compiled as one.
set_property(TARGET matchstick_tests PROPERTY UNITY_BUILD OFF)
set(precompiled algorithm filesystem fstream future random fmt/format.h gmock/gmock.h nlohmann/json.hpp)
list(TRANSFORM precompiled REPLACE .+ "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
target_precompile_headers(matchstick_tests PRIVATE ${precompiled})
# The libraries do the heavy work, so the tests themselves are built for a quick compile.
target_compile_options(matchstick_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>
                                                $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
target_compile_definitions(matchstick_tests PRIVATE ONNX_ML ONNX_NAMESPACE=onnx)
target_link_libraries(matchstick_tests PRIVATE
  matchstick::matchstick GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json ZLIB::ZLIB
  ${MATCHSTICK_ONNX_PROTO} protobuf::libprotobuf)
if(MATCHSTICK_SANITIZE STREQUAL address,undefined)
  # A sanitized build takes longer to compile than to test, so only the kernels are optimised.
  set_property(TARGET matchstick_base matchstick_extra APPEND PROPERTY COMPILE_OPTIONS -O1)
endif()
if(MATCHSTICK_SANITIZE)
  target_compile_definitions(matchstick_tests PRIVATE MATCHSTICK_SANITIZED)
endif()
add_dependencies(matchstick_tests matchstick example_embed example_custom_layer)
add_dependencies(matchstick_tests example_from_memory example_threads example_custom_loss example_surrogate)
if(MATCHSTICK_HAS_CUDA)
  add_dependencies(matchstick_tests example_device_step example_fused_map)
endif()

if(MATCHSTICK_SANITIZE STREQUAL thread)
  add_executable(matchstick_thread_tests core/engine_test.cpp core/members_test.cpp core/model_test.cpp support/support.cpp)
  matchstick_own_target(matchstick_thread_tests)
  target_link_libraries(matchstick_thread_tests PRIVATE
    matchstick::cpu GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json)
  add_test(NAME threads COMMAND matchstick_thread_tests --gtest_filter=*Thread*/cpu
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()

add_subdirectory(fuzz)

if(MATCHSTICK_PYTHON)
  add_test(NAME Python COMMAND ${Python_EXECUTABLE} -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # The cost makes this long test start first.
  set_tests_properties(Python PROPERTIES COST 100 ENVIRONMENT_MODIFICATION
    "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python;PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin")
  # Several processes import the same large packages, which are then compiled only once.
  set_property(TEST Python APPEND PROPERTY ENVIRONMENT_MODIFICATION PYTHONDONTWRITEBYTECODE=unset:)
endif()

include(GoogleTest)
gtest_discover_tests(matchstick_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                     DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

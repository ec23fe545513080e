# Only the command and the Python package link this, so protobuf stays out of the libraries. Each
# of them links protobuf's lite runtime itself. The command takes it statically where it can.

find_program(MATCHSTICK_PROTOC protoc REQUIRED)
find_file(MATCHSTICK_ONNX_SCHEMA onnx/onnx.proto REQUIRED)
find_library(MATCHSTICK_PROTOBUF_LITE NAMES libprotobuf-lite.a protobuf-lite REQUIRED)

cmake_path(GET MATCHSTICK_ONNX_SCHEMA PARENT_PATH schema_folder)
add_custom_command(OUTPUT onnx.pb.cc onnx.pb.h
  COMMAND ${MATCHSTICK_PROTOC} --cpp_out=lite:. --proto_path=${schema_folder} onnx.proto
  DEPENDS ${MATCHSTICK_ONNX_SCHEMA} ${MATCHSTICK_PROTOC} VERBATIM)
# With a target of its own, the linter can have the header without building the libraries.
add_custom_target(matchstick_onnx_schema DEPENDS onnx.pb.h)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(matchstick_export STATIC ${sources} onnx.pb.cc)
matchstick_own_target(matchstick_export)
add_dependencies(matchstick_export matchstick_onnx_schema)
target_include_directories(matchstick_export SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(matchstick_export PUBLIC matchstick_core)
# Exporting needs no speed, and protobuf's classes take long to optimise.
target_compile_options(matchstick_export PRIVATE -O0)
set_property(SOURCE onnx.pb.cc PROPERTY COMPILE_OPTIONS -w)

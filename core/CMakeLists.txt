find_package(nlohmann_json 3.10 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX /src/export/)
add_library(matchstick_core STATIC ${sources})
matchstick_own_target(matchstick_core)
matchstick_public_headers(matchstick_core)
target_link_libraries(matchstick_core
  PUBLIC matchstick_layers
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> ZLIB::ZLIB
          matchstick::libutf8proc)
set_property(SOURCE src/matchstick.cpp PROPERTY COMPILE_DEFINITIONS
             MATCHSTICK_VERSION="${PROJECT_VERSION}")

add_library(matchstick_cpu INTERFACE)
target_link_libraries(matchstick_cpu INTERFACE matchstick_core matchstick::kernels_cpu)
matchstick_public_name(matchstick_cpu cpu)

add_library(matchstick_all INTERFACE)
target_link_libraries(matchstick_all INTERFACE matchstick_core matchstick::kernels)
matchstick_public_name(matchstick_all matchstick)

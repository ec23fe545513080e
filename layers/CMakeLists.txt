add_library(matchstick_layers STATIC
  src/architecture.cpp
  src/dense.cpp
  src/gradient_check.cpp
  src/losses.cpp
  src/network.cpp
  src/options.cpp
  src/parameters.cpp
  src/registry.cpp)
matchstick_own_target(matchstick_layers)
matchstick_public_headers(matchstick_layers)
target_link_libraries(matchstick_layers PUBLIC matchstick_base)

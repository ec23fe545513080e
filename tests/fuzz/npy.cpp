#include "core/src/table/arrays.hpp"
#include "tests/fuzz/target.hpp"

using namespace matchstick::detail;

static void read_npy(std::string_view bytes) {
  if (is_npy(bytes)) matchstick::fuzz::check_values(parse_npy(Bytes(bytes), "x.npy"));
}

FUZZ_TARGET(read_npy)

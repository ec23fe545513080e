#include "core/src/table/arrays.hpp"
#include "tests/fuzz/target.hpp"

using namespace matchstick::detail;

static void read_idx(std::string_view bytes) {
  if (is_idx(bytes)) matchstick::fuzz::check_values(parse_idx(Bytes(bytes), "x.idx"));
}

FUZZ_TARGET(read_idx)

#include "core/src/table/amounts.hpp"
#include "core/src/table/cells.hpp"
#include "core/src/table/notation.hpp"
#include "tests/fuzz/target.hpp"

using namespace matchstick;
using namespace matchstick::detail;

/// Any bytes may reach these through `Model::predict`. A value that they give is finite.
static void read_cell(std::string_view cell) {
  for (const char decimal : {'.', ','}) {
    fuzz::require(std::isfinite(Notation{.decimal = decimal}.number(cell, "").value_or(0)));
  }
  if (const std::optional<Amount> amount = split_amount(cell)) {
    fuzz::require(marked_number(amount->digits, '.') || marked_number(amount->digits, ','));
  }
  for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy, DateOrder::ymd}) {
    fuzz::require(std::abs(parse_moment(cell, order).value_or(Moment()).days) < 4e6);
  }
}

FUZZ_TARGET(read_cell)

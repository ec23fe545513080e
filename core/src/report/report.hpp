#pragma once

#include "core/src/model/evaluator.hpp"

namespace matchstick::detail {

/// What the report shows of a finished run.
struct ReportInput {
  const Summary& summary;
  std::span<const EpochReport> history;
  std::string_view config;  ///< The text of config.json.
  const Architecture& architecture;
  const Preprocessor& preprocessor;
  const Dataset& data;    ///< The rows to predict, on the CPU or the stream's device.
  std::string_view role;  ///< Which rows they are: "test", "validation" or "train".
  Stream& stream;
  Evaluator& evaluator;
  ConstView members;  ///< The kept weights, with a row for each member.
};

/// Returns one page that needs no script and no other file. The same input gives the same page.
std::string report_html(const ReportInput& run);

}  // namespace matchstick::detail

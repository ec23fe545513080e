#pragma once

#include "core/src/model/evaluator.hpp"

namespace matchstick::detail {

/// A finished run.
struct ReportInput {
  const Summary& summary;
  std::span<const EpochReport> history;
  std::string_view config;  ///< the text of config.json
  const Architecture& architecture;
  const Preprocessor& preprocessor;
  const Dataset& data;    ///< on the CPU or the stream's device
  std::string_view role;  ///< of the data: "test", "validation" or "train"
  Stream& stream;
  Evaluator& evaluator;
  ConstView members;  ///< the weights that were kept
};

/// One page that needs no script and no other file. The same input gives the same page.
std::string report_html(const ReportInput& run);

}  // namespace matchstick::detail

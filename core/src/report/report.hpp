#pragma once

#include "core/src/model/sampling.hpp"

namespace matchstick::detail {

/// What the report shows of a finished run.
struct ReportInput {
  const Summary& summary;
  std::span<const EpochReport> history;
  std::string_view config;  ///< The text of config.json.
  Networks networks;
  const std::vector<float>& average_row;
  const Datasets& sets;
  std::span<const SamplePart> held_out;  ///< The validation rows or the folds, if there are any.
  const Architecture& architecture = networks.architecture;
  const Preprocessor& preprocessor = networks.preprocessor;
};

/// Returns one page that needs no script and no other file. The same input gives the same page.
std::string report_html(const ReportInput& run);

}  // namespace matchstick::detail

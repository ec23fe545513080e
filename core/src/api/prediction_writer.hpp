#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/internal/prediction.hpp"
#include "core/src/model/predictions.hpp"
#include "core/src/support/output_file.hpp"

namespace matchstick::detail {

/// Writes blocks of predictions as CSV, TSV or NPY.
class PredictionWriter {
 public:
  /// Throws if the file's extension names another format. `output` must outlive the writer.
  explicit PredictionWriter(const PredictionOutput& output);

  /// `kept` has the columns to copy, with a row for each prediction. The intervals are empty
  /// unless the output asks for them.
  void write(const Table& kept, const Predictions& predictions, const Intervals& intervals);
  /// An output file appears only at this call.
  void finish();

 private:
  void write_text(const Table& kept, const Predictions& predictions, const Intervals& intervals);
  void write_array(const Predictions& predictions, const Intervals& intervals);
  std::string npy_header() const;

  const PredictionOutput& output_;
  std::optional<OutputFile> file_;
  bool is_npy_ = false;
  char delimiter_ = ',';
  bool has_started_ = false;
  Index rows_ = 0;  ///< These three describe the NPY array so far.
  Index columns_ = 0;
  bool is_float64_ = false;
};

}  // namespace matchstick::detail

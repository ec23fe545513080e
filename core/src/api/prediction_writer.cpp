#include "core/src/api/prediction_writer.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "core/src/table/cells.hpp"
#include "core/src/table/records.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// Other programs would take a file with one of these extensions for something that it is not.
constexpr std::string_view other_formats =
    ".gz .gzip .tgz .bz2 .xz .lzma .lz4 .zst .zstd .br .z .zip .7z .rar .tar "
    ".json .jsonc .jsonl .ndjson .xml .html .htm .yaml .yml .toml .md .sql .psv .arff .libsvm .svm "
    ".xls .xlsx .xlsm .xlsb .ods .numbers .doc .docx .pdf .png .jpg .jpeg .svg "
    ".parquet .pq .feather .arrow .ipc .orc .avro .db .sqlite .sqlite3 .duckdb .msgpack .bin "
    ".npz .idx .h5 .hdf .hdf5 .nc .mat .pkl .pickle .joblib .rds .rda .rdata .dta .sav .sas7bdat "
    ".safetensors .onnx .pt .pth .ckpt .h .hpp .cpp .py ";

/// The predictions' columns keep their names. A kept column whose name is taken, as the target's
/// is, gets the suffix "_actual".
std::vector<std::string> output_header(std::vector<std::string> kept,
                                       const Preprocessor& preprocessor, bool has_intervals) {
  std::vector<std::string> predicted = preprocessor.task == Task::regression
                                           ? preprocessor.output_names()
                                           : names_of(preprocessor.targets);
  if (preprocessor.task != Task::regression) {
    for (const std::string& name : preprocessor.output_names()) predicted.push_back("p_" + name);
  }
  for (const Column& target : preprocessor.targets) {
    if (has_intervals)
      predicted.insert(predicted.end(), {target.name + "_low", target.name + "_high"});
  }
  std::set<std::string> taken;
  std::vector<std::string*> repeated;
  for (std::vector<std::string>* names : {&predicted, &kept}) {
    for (std::string& name : *names) {
      if (!taken.insert(name).second) repeated.push_back(&name);
    }
  }
  for (std::string* name : repeated) {
    while (!taken.insert(*name).second) *name += "_actual";
  }
  kept.insert(kept.end(), predicted.begin(), predicted.end());
  return kept;
}

/// Calls `visit` with each of a row's predictions, and then with the ends of its intervals.
template <class Visit>
void for_each_number(const Predictions& predictions, const Intervals& intervals, Index row,
                     const Visit& visit) {
  for (Index column = 0; column < predictions.columns(); ++column) visit(predictions(row, column));
  const Index targets = std::ssize(intervals.low) / predictions.rows();
  for (Index i = row * targets; i < (row + 1) * targets; ++i) {
    visit(intervals.low[i]);
    visit(intervals.high[i]);
  }
}

template <class T>
void append_bytes(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

PredictionWriter::PredictionWriter(const PredictionOutput& output) : output_(output) {
  if (output.file.empty()) return;
  const std::string extension = name_key(output.file.extension().string());
  if (extension.size() > 1 && other_formats.find(extension + " ") != std::string_view::npos) {
    reject("--output: predictions can't be written as {}; name a .csv, .tsv or .npy file",
           extension);
  }
  is_npy_ = extension == ".npy";
  if (extension == ".tsv" || extension == ".tab") delimiter_ = '\t';
  if (is_npy_ && !output.keep.empty()) {
    reject("--keep: an NPY file holds only the predictions; write a .csv file to keep columns");
  }
  file_.emplace(output.file);
}

void PredictionWriter::write(const Table& kept, const Predictions& predictions,
                             const Intervals& intervals) {
  is_npy_ ? write_array(predictions, intervals) : write_text(kept, predictions, intervals);
  has_started_ = true;
}

void PredictionWriter::write_text(const Table& kept, const Predictions& predictions,
                                  const Intervals& intervals) {
  const Preprocessor& preprocessor = predictions.preprocessor();
  const Task task = preprocessor.task;
  std::string text;
  const auto add = [&](std::string_view field) { text.append(field).push_back(delimiter_); };
  if (!has_started_) {
    for (const std::string& name :
         output_header(kept.names(), preprocessor, output_.interval.has_value()))
      add(csv_field(name));
    text.back() = '\n';
  }
  for (Index row = 0; row < predictions.rows(); ++row) {
    for (Index column = 0; column < kept.columns(); ++column) {
      const double value = kept(row, column);
      add(std::isnan(value) ? "" : csv_field(kept.fields[column].spelling(value)));
    }
    if (task == Task::classification) {
      add(csv_field(preprocessor.labels[predictions.chosen_class(row)]));
    }
    for (Index column = 0; task == Task::multilabel && column < predictions.columns(); ++column) {
      add(predictions.is_on(row, column) ? "1" : "0");
    }
    for_each_number(predictions, intervals, row, [&](double value) {
      // A target far from 0 has more good digits than a float, because its offset is exact.
      add(task == Task::regression ? fmt::format("{:.15g}", value)
                                   : fmt::to_string(static_cast<float>(value)));
    });
    text.back() = '\n';
  }
  file_ ? file_->write(text) : output_.print(text);
}

void PredictionWriter::write_array(const Predictions& predictions, const Intervals& intervals) {
  rows_ += predictions.rows();
  const Index targets = std::ssize(predictions.preprocessor().targets);
  columns_ = predictions.columns() + (output_.interval ? 2 * targets : 0);
  is_float64_ = predictions.preprocessor().task == Task::regression;
  std::string bytes = has_started_ ? "" : npy_header();
  for (Index row = 0; row < predictions.rows(); ++row) {
    for_each_number(predictions, intervals, row, [&](double value) {
      is_float64_ ? append_bytes(bytes, value) : append_bytes(bytes, static_cast<float>(value));
    });
  }
  if (file_) file_->write(bytes);
}

/// The header is always 128 bytes long, so that `finish` can put in the final number of rows.
std::string PredictionWriter::npy_header() const {
  using namespace std::string_view_literals;
  const std::string fields =
      fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({}, {}), }}",
                  is_float64_ ? 8 : 4, rows_, columns_);
  return fmt::format("{}{:<117}\n", "\x93NUMPY\x01\x00\x76\x00"sv, fields);
}

void PredictionWriter::finish() {
  if (!file_) return;
  if (is_npy_) file_->rewrite_start(npy_header());
  file_->finish();
}

}  // namespace matchstick::detail

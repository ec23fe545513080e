#pragma once

#include "core/src/config/data_settings.hpp"
#include "core/src/table/column_names.hpp"
#include "core/src/table/csv.hpp"
#include "core/src/table/dialect_detection.hpp"
#include "core/src/table/frame_reader.hpp"

namespace matchstick::detail {

/// Gives typed columns from any source. A text file is parsed as its rows are asked for. An array
/// or a frame becomes a `Table` at once, which is handed out in parts without a copy.
class TableReader {
 public:
  /// Tells the file's format from its first bytes. A row with all `expected_names` is a header.
  /// What the file leaves in doubt is taken to be as it was in the `trained` notation.
  TableReader(const std::filesystem::path& file, const Dialect& dialect,
              std::span<const std::string> expected_names = {}, const Notation& trained = {}) {
    open(file, dialect, expected_names, trained);
  }
  /// Opens the source's frame if it has one, and otherwise its `path`.
  TableReader(const Source& source, const Dialect& dialect,
              std::span<const std::string> expected_names = {}, const Notation& trained = {});

  const std::string& source() const { return source_; }
  bool has_header() const { return csv_ ? *csv_->layout().dialect.header : unread_.has_header; }
  const ColumnNames& column_names() const { return names_; }
  const std::vector<std::string>& names() const { return names_.all(); }
  Index columns() const { return std::ssize(names()); }
  /// Whether the rows may have this many columns, if empty cells at their ends count.
  bool may_have(Index count) const;
  /// The dialect of a text file, as it was given or detected.
  std::optional<Dialect> dialect() const;
  /// What a model should remember of the rows so far, besides the notation of each `Field`.
  Notation notation() const {
    return csv_ ? csv_->notation() : frame_ ? frame_->notation() : Notation();
  }
  /// Sentences that say what has been skipped or converted so far.
  std::vector<std::string> notes() const {
    return csv_ ? csv_->notes() : frame_ ? frame_->notes() : std::vector<std::string>();
  }

  /// Reads a line of only separators as a row of gaps, so that output stays in line with input.
  void keep_empty_rows() {
    if (csv_) csv_->keep_empty_rows();
  }
  /// The number of such rows so far.
  Index empty_rows() const { return csv_ ? csv_->empty_rows() : 0; }
  /// Reads up to `max_rows` more rows, with a column for each request, which stay the same.
  Table read(std::span<const Request> requests, Index max_rows = INT64_MAX);
  std::vector<Request> request_all(Reading reading) const;
  Table read_all(Reading reading) { return read(request_all(reading)); }

 private:
  void open(const std::filesystem::path& file, const Dialect& dialect,
            std::span<const std::string> expected_names, const Notation& trained);
  Table take_rows(std::span<const Request> requests, Index max_rows);

  std::string source_;
  ColumnNames names_;
  std::unique_ptr<CsvReader> csv_;
  std::optional<FrameReader> frame_;
  Table unread_;  ///< the remaining rows of any other source
};

}  // namespace matchstick::detail

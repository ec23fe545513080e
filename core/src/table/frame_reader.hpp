#pragma once

#include "core/internal/frame.hpp"
#include "core/src/table/column_builder.hpp"

namespace matchstick::detail {

/// Reads a frame. Numbers and dates are taken as they are. Text, and any column that is asked for
/// as another kind than its own, goes through the rules for the cells of a file.
class FrameReader {
 public:
  FrameReader(std::shared_ptr<const Frame> frame, Dialect dialect, const Notation& trained);

  const std::vector<std::string>& names() const { return names_; }
  /// Reads every row.
  Table read(std::span<const Request> requests);
  Notation notation() const { return {.decimal = decimal_}; }
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  Table blank(std::span<const Request> requests) const;
  void copy_numbers(Table& table, std::span<const Index> columns);
  void read_cells(Table& table, std::span<const Index> columns, std::vector<Request> requests);
  Record record_of(Index row, std::span<const Request> requests) const;
  void find_decimal_mark(std::span<const Request> requests);

  std::shared_ptr<const Frame> frame_;
  Dialect dialect_;
  std::optional<char> trained_decimal_;
  std::optional<char> decimal_;
  std::vector<std::string> names_;
  std::vector<std::string> notes_;
};

}  // namespace matchstick::detail

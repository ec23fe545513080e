#pragma once

#include <functional>

#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// How to read a column.
enum class Reading : std::uint8_t {
  number,
  date,
  text,
  guess,     ///< as one of those three, by its cells
  label,     ///< as numbers, with their spellings, or as text
  verbatim,  ///< as text, with no gaps
};

/// The first readings are the kinds.
inline Reading reading_of(Kind kind) { return static_cast<Reading>(kind); }

/// Asks a reader for one column.
struct Request {
  Index position = 0;
  Reading reading = Reading::guess;
  /// How the column was written in training, if there is a model. It must outlive the reader.
  const ColumnNotation* trained = nullptr;
  /// If a model has the column as categories or labels, this says whether a text is one of them.
  std::function<bool(std::string_view)> is_category = {};
};

}  // namespace matchstick::detail

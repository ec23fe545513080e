#pragma once

// A table that a program holds in memory, such as a data frame.

#include <matchstick/kernels/view.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace matchstick::detail {

/// Cells of UTF-8 text. An empty one is a gap.
class TextCells {
 public:
  void add(std::string_view cell) { ends_.push_back(bytes_.append(cell).size()); }
  Index size() const { return std::ssize(ends_) - 1; }
  std::string_view operator[](Index row) const {
    return std::string_view(bytes_).substr(ends_[row], ends_[row + 1] - ends_[row]);
  }

 private:
  std::string bytes_;
  std::vector<std::size_t> ends_{0};
};

struct FrameColumn {
  enum class Type : std::uint8_t {
    number,
    date,         ///< days since 1970, in UTC if the column has a time zone
    time_of_day,  ///< the share of the day that has passed
    text,
    other,  ///< anything else, such as lists, which is an error if it is read
  };

  std::string name;
  Type type = Type::number;
  bool is_category = false;  ///< whether its own type says that even numbers are categories
  /// Whether `texts` were printed from numbers, so that their decimal mark is known to be a point.
  bool is_printed = false;
  /// The values of the first three types, as one column of float32 or float64. NaN is a gap.
  ConstView numbers;
  std::shared_ptr<const void> owner;  ///< keeps the memory of `numbers`
  TextCells texts;

  void hold(std::vector<double> values);
  Index rows() const { return type == Type::text ? texts.size() : numbers.rows; }
};

/// It is read as the same table would be read from a CSV file. Without names, it is an array.
struct Frame {
  std::string source;  ///< its name in messages
  bool has_names = false;
  Index rows = 0;
  std::vector<FrameColumn> columns;
};

/// Frames in place of `data.train` and `data.validation`. Like those, they hold the targets too.
struct TrainingFrames {
  std::shared_ptr<const Frame> train;
  std::shared_ptr<const Frame> validation;  ///< It may be null.
  std::vector<std::string> later_classes;   ///< Classes that `train` need not have.
};

/// The number that a file would have for a float32: 0.1F means 0.1, and not 0.100000001.
double as_written(float value);
/// Turns a time since 1970 or since midnight into days, rounded as its text would be.
double days_of(std::int64_t ticks, std::int64_t ticks_per_second);

}  // namespace matchstick::detail

#pragma once

#include <cmath>
#include <map>
#include <optional>

#include "core/src/table/cells.hpp"
#include "core/src/table/table.hpp"
#include "kernels/internal/features.hpp"

namespace matchstick::detail {

struct Bin {
  double low = 0;
  double high = 1;
  double mean = 0;  ///< the mean of `feature::progress` over the training rows
};

/// A target encoding: an input for each value that training saw. See effects.hpp.
using Effects = std::vector<feature::Entry>;

/// One column that a model takes, and how it is encoded. A cell's value is its number, its days
/// since 1970, or its category's index. It is NaN for a gap, and -1 for an unseen category.
struct Input {
  std::string name;
  Index position = 0;  ///< the column's position in the training table
  Kind kind = Kind::number;
  bool flags_gaps = false;
  double weight = 1;  ///< See `weight_of`.
  std::vector<Effects> effects;

  // These are for numbers and dates.
  double offset = 0;
  double scale = 1;
  double soft_clip = 0;        ///< the limit into which the scaled value is eased, or 0 for none
  std::optional<double> fill;  ///< takes the place of a gap; without it a gap is an error
  std::vector<Bin> bins;
  double low = -INFINITY;  ///< the range in training, which is measured only if there is a fill
  double high = INFINITY;
  bool has_fractions = false;  ///< whether training is known to have had a value that isn't whole

  // A date has an input for each of these weekdays, months and hours.
  std::vector<double> weekdays;
  std::vector<double> months;
  std::vector<double> hours;

  // These are for text. `set_categories` sets the first three.
  std::vector<std::string> categories;  ///< their normal spellings, in rising order
  Rules rules = Rules::current;
  CategoryIndex index;
  /// The rising indices of the categories that have a one-hot input. If it is empty, all have one.
  std::vector<Index> common_categories;
  /// The training file's other spellings of the categories and of gaps, each with its value.
  std::map<std::string, double, std::less<>> spellings;

  /// Calls `visit(formula, parameters...)` for each of the network's inputs, in order. With
  /// `weight_of`, this is the only description of a column's encoding, and both prediction and
  /// export follow it.
  template <class Visit>
  void for_each_feature(const Visit& visit) const {
    if (kind != Kind::text) {
      soft_clip > 0 ? visit(feature::Clipped(), offset, scale, soft_clip)
                    : visit(feature::Scaled(), offset, scale);
    }
    for (const Bin& bin : bins) visit(feature::Bin(), bin.low, bin.high, bin.mean);
    for (const double weekday : weekdays) visit(feature::Weekday(), weekday);
    for (const double month : months) visit(feature::Month(), month);
    for (const double hour : hours) visit(feature::Hour(), hour);
    for (Index i = 0, count = one_hot_categories(); i < count; ++i) {
      visit(feature::OneHot(),
            static_cast<double>(common_categories.empty() ? i : common_categories[i]));
    }
    if (flags_gaps) visit(feature::GapFlag());
    for (const Effects& entries : effects) {
      visit(feature::Effect(), feature::Entries{entries.data(), std::ssize(entries)});
    }
  }

  /// What a formula's result is multiplied by. A number's scaled value shrinks only with a very low
  /// weight, since the weight knows nothing of what the column says together with others.
  template <class Formula>
  double weight_of(const Formula& /*formula*/) const {
    // Saved models depend on this limit, so it must not follow `recipe::least_column_weight`.
    constexpr double lowest_for_full_size = 0.35;
    return std::is_same_v<Formula, feature::Clipped> ? std::min(weight / lowest_for_full_size, 1.0)
                                                     : weight;
  }

  Index one_hot_categories() const {
    return common_categories.empty() ? std::ssize(categories) : std::ssize(common_categories);
  }

  /// The number of the network's inputs that come from this column.
  Index width() const {
    Index count = 0;
    for_each_feature([&](const auto&... /*feature*/) { ++count; });
    return count;
  }

  /// Writes `width()` inputs for each value, in rows that are `pitch` apart, and returns the end of
  /// the first row's. It computes in float64, and then narrows.
  template <std::size_t Extent>
  float* encode(std::span<const double, Extent> values, float* out, Index pitch) const {
    const double filling = fill.value_or(NAN);
    for_each_feature([&](const auto& formula, auto... parameters) {
      const double factor = weight_of(formula);
      for (std::size_t i = 0; i < values.size(); ++i) {
        out[i * pitch] = static_cast<float>(
            factor * formula(feature::fill_gap(values[i], filling), parameters...));
      }
      ++out;
    });
    return out;
  }
  float* encode(double value, float* out) const {
    return encode(std::span<const double, 1>(&value, 1), out, 0);
  }

  /// Does the same for a column of text, but writes one index in place of the one-hot inputs and
  /// the flag of a gap, as a `OneHotLayout` has it.
  float* encode_as_index(double value, float* out) const;

  bool has_calendar() const { return !(weekdays.empty() && months.empty() && hours.empty()); }

  void set_categories(std::vector<std::string> names, Rules compared_by);
  /// The index of the category that is spelt exactly so, or -1.
  Index category_of(std::string_view name) const;
  /// The value of a cell that is a category's name, or is spelt as one in the training file was.
  std::optional<double> recorded_value(std::string_view cell) const;
  /// The value of a raw cell in a column of text. Throws unless the cell is UTF-8.
  double category_value(std::string_view cell, const CellFormat& format) const;
  /// Whether a number can be one of this column's cells.
  bool takes_numbers() const;

  /// The value of each of the rows in a table's column of categories.
  std::vector<double> category_values(const Table& table, Index column,
                                      std::span<const Index> rows) const;
  /// Adds the ways in which a training file spells the categories and gaps.
  void record_spellings(const Field& field);
};

/// Throws for a value that was encoded as NaN or infinity.
[[noreturn]] void reject_unencodable(const std::string& place, double value);

}  // namespace matchstick::detail

#include "core/src/preprocess/scaling.hpp"

#include <numeric>

#include "core/src/config/defaults.hpp"
#include "core/src/support/category_key.hpp"
#include "core/src/table/profile.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {
namespace {

ColumnReference reference_to(const Table& table, const Field& field) {
  return table.has_header ? ColumnReference(field.name) : ColumnReference(field.position);
}

void fit_categories(Input& input, const Table& table, Index column, std::span<const Index> rows) {
  Levels levels = levels_of(table, column, rows);
  if (levels.keys.empty() || std::ssize(levels.keys) > max_categories) {
    reject("{}: {} has {} categories, but must have from 1 to {}; name it in data.ignore",
           table.source, table.column_name(column), levels.keys.size(), max_categories);
  }
  input.kind = Kind::text;
  input.flags_gaps = std::ranges::count(levels.codes, Levels::gap) > 0;
  input.categories = std::move(levels.keys);
  std::ranges::sort(input.categories);
}

/// Fits the scaling and the fill. Returns the distinct values if the column should get bins.
std::vector<double> fit_number(Input& input, const Table& table, Index column,
                               std::span<const Index> rows, bool is_auto) {
  std::vector<double> values = present_values(table, column, rows);
  input.flags_gaps = values.size() < rows.size();
  if (values.empty()) values.push_back(0);
  const Moments moments = moments_of(values, table, column);
  input.offset = moments.mean;
  input.scale = moments.deviation > 0 ? 1 / moments.deviation : 0;
  input.fill = moments.mean;
  input.low = std::ranges::min(values);
  input.high = std::ranges::max(values);
  input.has_fractions = std::ranges::any_of(values, [](double x) { return x != std::trunc(x); });
  if (!is_auto) return {};

  std::ranges::sort(values);
  input.fill = std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
  input.soft_clip = true;
  values.erase(std::unique(values.begin(), values.end()), values.end());
  const Index count = std::ssize(values);
  if (count <= 2 || count * recipe::rows_per_binned_value > std::ssize(rows)) return {};
  values.shrink_to_fit();
  return values;
}

/// The most bins that each column may have, if all together are to fit in `room`.
Index bins_that_fit(const std::vector<std::vector<double>>& distinct, Index room) {
  for (Index most = recipe::max_bins; most >= 2; --most) {
    Index total = 0;
    for (const auto& values : distinct) total += std::clamp<Index>(std::ssize(values) - 1, 0, most);
    if (total <= room) return most;
  }
  return 0;
}

/// Gives the column up to `most` bins, with their edges at quantiles of the distinct values.
void fit_bins(Input& input, const Table& table, Index column, std::span<const Index> rows,
              std::span<const double> distinct, Index most) {
  const Index last = std::ssize(distinct) - 1;
  const Index count = std::min(last, most);
  for (Index i = 0; i < count; ++i) {
    input.bins.push_back({distinct[last * i / count], distinct[last * (i + 1) / count]});
  }
  if (input.bins.empty()) return;
  for (const Index row : rows) {
    const double value = feature::fill_gap(table(row, column), *input.fill).value;
    for (Bin& bin : input.bins) bin.mean += feature::progress(value, bin.low, bin.high);
  }
  for (Bin& bin : input.bins) bin.mean /= static_cast<double>(rows.size());
}

void note_inputs(const std::vector<Input>& inputs, std::vector<std::string>& notes) {
  std::vector<std::string> categories;
  std::vector<std::string> dates;
  std::vector<std::string> constant;
  Index binned = 0;
  for (const Input& input : inputs) {
    if (input.kind == Kind::text) {
      categories.push_back(fmt::format("{} ({})", input.name, input.categories.size()));
    }
    if (const std::optional<std::string> pair = look_alikes(input.categories)) {
      notes.push_back(fmt::format("warning: {} are different categories of {}", *pair, input.name));
    }
    if (input.kind == Kind::date) dates.push_back(input.name);
    if (input.scale == 0 && !input.flags_gaps) constant.push_back(input.name);
    binned += input.bins.empty() ? 0 : 1;
  }
  if (const Index count = std::ssize(inputs) - std::ssize(categories); count > 0) {
    notes.push_back(fmt::format("numbers: {}, standardised{}{}", counted(count, "column"),
                                binned > 0 ? fmt::format(", and {} also binned", binned) : "",
                                constant.empty()
                                    ? ""
                                    : fmt::format("; {} constant, and so ignored: {}",
                                                  constant.size(), brief_list(constant))));
  }
  if (!dates.empty()) notes.push_back("dates, as numbers of days: " + brief_list(dates));
  if (!categories.empty()) notes.push_back("categories, one-hot: " + brief_list(categories));
}

}  // namespace

Moments moments_of(std::span<const double> values, const Table& table, Index column) {
  // The sum is of differences from the first value, so that a column far from 0 keeps its digits.
  const auto count = static_cast<double>(values.size());
  double shift = 0;
  for (const double value : values) shift += value - values[0];
  const double mean = values[0] + shift / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  if (!std::isfinite(squares)) {
    reject("{}: the values of {} are too large to scale", table.source, table.column_name(column));
  }
  return {mean, std::sqrt(squares / count)};
}

std::vector<Input> plain_inputs(const std::vector<Field>& fields) {
  std::vector<Input> inputs;
  inputs.reserve(fields.size());
  for (const Field& field : fields) inputs.push_back({field.name, field.position, field.kind});
  return inputs;
}

void leave_out_useless(Table& table, std::span<const Index> rows, DataSettings& data,
                       std::vector<std::string>& notes) {
  if (table.is_array() || data.preprocess == "none") return;
  std::vector<Field> kept;
  std::vector<std::string> left_out;
  for (Index i = 0; i < table.columns(); ++i) {
    Field& field = table.fields[i];
    const bool stays =
        field.categorical ||
        (field.kind != Kind::text && (data.preprocess == "standard" || table.columns() == 1));
    if (const std::optional<std::string> reason =
            stays ? std::nullopt : why_useless(table, i, rows)) {
      left_out.push_back(fmt::format("{} ({})", field.name, *reason));
      data.ignore.push_back(reference_to(table, field));
    } else {
      kept.push_back(std::move(field));
    }
  }
  table.fields = std::move(kept);
  if (table.fields.empty()) {
    reject("{}: has no column to learn from: {}; data.categorical keeps a column", table.source,
           brief_list(left_out));
  }
  if (!left_out.empty()) notes.push_back("left out: " + brief_list(left_out));
}

std::vector<Input> fit_inputs(const Table& table, std::span<const Index> rows, DataSettings& data,
                              Threads threads, std::vector<std::string>& notes) {
  std::vector<Input> inputs = plain_inputs(table.fields);
  const auto is_text = [](const Field& field) {
    return field.kind == Kind::text || field.categorical;
  };
  const auto text = std::ranges::find_if(table.fields, is_text);
  if (data.preprocess == "none") {
    if (text != table.fields.end()) {
      reject(R"({}: {} holds categories, which data.preprocess "none" can't encode)", table.source,
             table.column_name(text - table.fields.begin()));
    }
    notes.emplace_back("inputs: as they are");
    return inputs;
  }
  if (data.preprocess == "auto" && table.holds_bytes() && text == table.fields.end()) {
    for (Input& input : inputs) input.scale = 1.0 / 255;
    notes.emplace_back("inputs: bytes, scaled to [0, 1]");
    return inputs;
  }

  const bool is_auto = data.preprocess == "auto" && !table.is_array();
  std::vector<std::vector<double>> distinct(inputs.size());
  parallel_for(table.columns(), std::ssize(rows), threads, [&](Index i) {
    if (is_text(table.fields[i])) {
      fit_categories(inputs[i], table, i, rows);
    } else {
      distinct[i] = fit_number(inputs[i], table, i, rows, is_auto);
    }
  });
  Index width = 0;
  for (const Input& input : inputs) width += input.width();
  if (width > max_values_in_a_row) {
    reject("{}: its columns make {} inputs, but the limit is {}; see data.ignore", table.source,
           width, max_values_in_a_row);
  }
  const Index most = bins_that_fit(distinct, recipe::max_width_with_bins - width);
  parallel_for(table.columns(), std::ssize(rows) * most, threads,
               [&](Index i) { fit_bins(inputs[i], table, i, rows, distinct[i], most); });

  for (const Field& field : table.fields) {
    if (is_text(field) && !field.categorical)
      data.categorical.push_back(reference_to(table, field));
  }
  note_inputs(inputs, notes);
  return inputs;
}

}  // namespace matchstick::detail

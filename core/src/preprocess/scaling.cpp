#include "core/src/preprocess/scaling.hpp"

#include "core/src/config/defaults.hpp"
#include "core/src/preprocess/column_fitting.hpp"
#include "core/src/table/profile.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {
namespace {

ColumnReference reference_to(const Table& table, const Field& field) {
  return table.has_header ? ColumnReference(field.name) : ColumnReference(field.position);
}

/// The most bins that each column may have.
Index bins_that_fit(const std::vector<Findings>& columns, Index width, Rules rules) {
  std::vector<Index> wanted;
  wanted.reserve(columns.size());
  for (const Findings& column : columns) {
    wanted.push_back(std::max<Index>(std::ssize(column.values_to_bin) - 1, 0));
  }
  return rules == Rules::version_1
             ? most_that_fit(wanted, recipe::version_1::max_bins,
                             recipe::version_1::max_width_with_bins - width)
             : most_that_fit(wanted, recipe::max_bins, recipe::max_bins_in_all);
}

std::string describe_calendar(const Input& input) {
  std::vector<std::string_view> parts;
  if (!input.weekdays.empty()) parts.emplace_back("weekday");
  if (!input.months.empty()) parts.emplace_back("month");
  if (!input.hours.empty()) parts.emplace_back("hour");
  return parts.empty() ? "" : fmt::format(" (also its {})", fmt::join(parts, ", "));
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
    if (input.kind == Kind::date) dates.push_back(input.name + describe_calendar(input));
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

std::vector<Input> plain_inputs(const std::vector<Field>& fields) {
  std::vector<Input> inputs;
  inputs.reserve(fields.size());
  for (const Field& field : fields) inputs.push_back({field.name, field.position, field.kind});
  return inputs;
}

void leave_out_useless(Table& table, std::span<const Index> rows, DataSettings& data,
                       std::vector<std::string>& notes) {
  if (table.is_array() || data.preprocess == "none") return;
  if (data.rules == Rules::version_1) return;  // its decisions are in `data.ignore`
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
  std::vector<Findings> findings(inputs.size());
  parallel_for(table.columns(), std::ssize(rows), threads, [&](Index i) {
    findings[i] = is_text(table.fields[i])
                      ? fit_categories(inputs[i], table, i, rows, data.rules)
                      : fit_number(inputs[i], table, i, rows, is_auto, data.rules);
  });
  Index width = 0;
  for (const Input& input : inputs) width += input.width();
  if (width > max_values_in_a_row) {
    reject("{}: its columns make {} inputs, but the limit is {}; see data.ignore", table.source,
           width, max_values_in_a_row);
  }
  const Index most = bins_that_fit(findings, width, data.rules);
  parallel_for(table.columns(), std::ssize(rows) * most, threads, [&](Index i) {
    place_bins(inputs[i], findings[i].values_to_bin, most);
    measure_bins(inputs[i], table, i, rows);
  });

  for (const Field& field : table.fields) {
    if (is_text(field) && !field.categorical)
      data.categorical.push_back(reference_to(table, field));
  }
  note_inputs(inputs, notes);
  for (const Findings& column : findings)
    std::ranges::copy(column.notes, std::back_inserter(notes));
  return inputs;
}

}  // namespace matchstick::detail

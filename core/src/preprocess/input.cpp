#include "core/src/preprocess/input.hpp"

#include "core/src/table/levels.hpp"

namespace matchstick::detail {

float* Input::encode_as_index(double value, float* out) const {
  const auto x = feature::fill_gap(value, -1.0);
  auto place = static_cast<Index>(x.value);
  if (!common_categories.empty()) {
    const auto [found, end] = std::ranges::equal_range(common_categories, place);
    place = found != end ? found - common_categories.begin() : -1;
  }
  *out++ = static_cast<float>(x.was_gap && flags_gaps ? one_hot_categories() : place);
  for (const Effects& entries : effects) {
    *out++ =
        static_cast<float>(weight * feature::Effect()(x, {entries.data(), std::ssize(entries)}));
  }
  return out;
}

void Input::set_categories(std::vector<std::string> names, Rules compared_by) {
  categories = std::move(names);
  rules = compared_by;
  index = CategoryIndex(categories, rules);
}

Index Input::category_of(std::string_view category_name) const {
  const auto found = std::lower_bound(categories.begin(), categories.end(), category_name);
  return found != categories.end() && *found == category_name ? found - categories.begin() : -1;
}

std::optional<double> Input::recorded_value(std::string_view cell) const {
  if (const Index exact = category_of(cell); exact >= 0) return static_cast<double>(exact);
  const auto spelling = spellings.find(cell);
  return spelling != spellings.end() ? std::optional(spelling->second) : std::nullopt;
}

double Input::category_value(std::string_view cell, const CellFormat& format) const {
  cell = unpadded(cell);
  // What training saw comes first, since NA may be a category, and since the index may allocate.
  if (const std::optional<double> value = recorded_value(cell)) return *value;
  return format.is_gap(cell) ? NAN : static_cast<double>(index.find(cell));
}

bool Input::takes_numbers() const {
  const auto is_number = [](const std::string& text) { return number_in(text).has_value(); };
  return kind != Kind::text || std::ranges::any_of(categories, is_number) || index.find("0") >= 0 ||
         index.find("1") >= 0;
}

std::vector<double> Input::category_values(const Table& table, Index column,
                                           std::span<const Index> rows) const {
  const Levels levels = levels_of(table, column, rows, rules);
  if (table.fields[column].kind != Kind::text && !levels.names.empty() && !takes_numbers()) {
    reject("{}: has numbers in {}, but the model takes text there ({})", table.source,
           table.column_name(column), brief_list(categories));
  }
  std::vector<double> of_level;
  of_level.reserve(levels.names.size());
  for (const std::string& text : levels.names)
    of_level.push_back(static_cast<double>(index.find(text)));
  std::vector<double> values;
  values.reserve(rows.size());
  for (const std::int32_t code : levels.codes) {
    values.push_back(code == Levels::gap ? NAN : of_level[code]);
  }
  return values;
}

void Input::record_spellings(const Field& field) {
  if (kind != Kind::text) return;
  // A run that starts from a model may have other gap marks than the model had.
  std::erase_if(spellings, [](const auto& entry) { return std::isnan(entry.second); });
  const auto record = [&](const std::string& cell, double value) {
    if (!std::isnan(value)) {
      value = static_cast<double>(index.find(field.spelling(value)));
    }
    for (const std::string_view text : {std::string_view(cell), unpadded(cell)}) {
      if (value != -1 && category_of(text) < 0) spellings[std::string(text)] = value;
    }
  };
  for (double value = 0; const std::string& text : field.texts) record(text, value++);
  for (const auto& [cell, value] : field.raw_cells) record(cell, value);
}

void reject_unencodable(const std::string& place, double value) {
  if (std::isnan(value)) {
    reject(R"({}: has no value, and gaps are filled only if data.preprocess is "standard", or )"
           R"("auto" on data other than bytes)",
           place);
  }
  reject("{}: {} is too large for float32", place, value);
}

}  // namespace matchstick::detail

#include "core/src/preprocess/input.hpp"

#include "core/src/support/category_key.hpp"

namespace matchstick::detail {

Index Input::category_of(std::string_view key) const {
  const auto found = std::lower_bound(categories.begin(), categories.end(), key);
  return found != categories.end() && *found == key ? found - categories.begin() : -1;
}

double Input::category_value(std::string_view cell, const CellFormat& format) const {
  cell = unpadded(cell);
  if (const Index index = category_of(cell); index >= 0) return static_cast<double>(index);
  if (format.is_gap(cell)) return NAN;
  // The key comes last, since making it may allocate.
  const auto spelling = spellings.find(cell);
  return spelling != spellings.end() ? spelling->second
                                     : static_cast<double>(category_of(category_key(cell)));
}

bool Input::takes_numbers() const {
  const auto is_number = [](const std::string& key) { return number_in(key).has_value(); };
  return kind != Kind::text || std::ranges::any_of(categories, is_number);
}

std::vector<double> Input::category_values(const Table& table, Index column,
                                           std::span<const Index> rows) const {
  const Levels levels = levels_of(table, column, rows);
  if (table.fields[column].kind != Kind::text && !levels.keys.empty() && !takes_numbers()) {
    reject("{}: has numbers in {}, but the model takes text there ({})", table.source,
           table.column_name(column), brief_list(categories));
  }
  std::vector<double> values;
  values.reserve(rows.size());
  for (const std::int32_t code : levels.codes) {
    values.push_back(code == Levels::gap ? NAN
                                         : static_cast<double>(category_of(levels.keys[code])));
  }
  return values;
}

void Input::record_spellings(const Field& field) {
  if (kind != Kind::text) return;
  // A run that starts from a model may have other gap marks than the model had.
  std::erase_if(spellings, [](const auto& entry) { return std::isnan(entry.second); });
  const auto record = [&](const std::string& cell, double value) {
    if (!std::isnan(value)) {
      value = static_cast<double>(category_of(category_key(field.spelling(value))));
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

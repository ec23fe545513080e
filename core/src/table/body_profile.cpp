#include "core/src/table/body_profile.hpp"

#include <array>
#include <map>
#include <utility>

#include "core/src/table/amounts.hpp"

namespace matchstick::detail {

std::pair<Index, Index> usual_size(std::span<const Record> sample) {
  std::map<Index, Index, std::greater<>> counts{{0, 0}};
  for (const Record& record : sample) ++counts[record.size()];
  // A bank statement may have more short lines above its table than rows in it.
  const auto weight = [](const auto& entry) {
    return entry.second > 1 ? entry.first * entry.second : entry.second;
  };
  return *std::ranges::max_element(counts, {}, weight);
}

BodyProfile::BodyProfile(std::vector<Record> sample, CellFormat format)
    : sample_(std::move(sample)), format_(std::move(format)) {
  constexpr Index max_votes = 100;
  const auto [size, count] = usual_size(sample_);
  Index width = 0;
  std::vector<std::array<Index, 5>> votes(size);
  for (bool is_first = true; const Record& record : sample_) {
    if (record.size() != size) continue;
    width = std::max(width, record.filled());
    // The first record may be the header, so it has no vote.
    if (std::exchange(is_first, false) && count > 1) continue;
    for (Index i = 0; i < size; ++i) {
      std::array<Index, 5>& column = votes[i];
      if (record[i].empty() || *std::ranges::max_element(column) >= max_votes) continue;
      if (const CellType type = type_of(record[i]); type != CellType::gap)
        ++column[static_cast<int>(type)];
    }
  }
  for (const auto& [gaps, words, numbers, amounts, dates] : std::span(votes).first(width)) {
    const Index values = numbers + amounts + dates;
    columns_.push_back(values == 0 || values < words ? CellType::word
                       : 2 * dates > values          ? CellType::date
                       : amounts > 0                 ? CellType::amount
                                                     : CellType::number);
  }
  for (Index i = 0; i < std::ssize(sample_); ++i) {
    if (is_row(sample_[i])) rows_.push_back(i);
  }
}

CellType BodyProfile::type_of(std::string_view cell) const {
  if (number_in(cell)) return CellType::number;
  if (format_.is_gap_among_values(cell)) return CellType::gap;
  if (parse_moment(cell)) return CellType::date;
  const std::optional<Amount> amount = split_amount(cell);
  if (amount && amount->unit.empty()) return CellType::number;
  return amount && amount->has_sure_unit() ? CellType::amount : CellType::word;
}

bool BodyProfile::is_misfit(const Record& record, Index i) const {
  if (!is_value_column(i)) return false;
  const CellType type = type_of(record[i]);
  return type != CellType::gap && type != columns_[i] &&
         (type != CellType::number || columns_[i] != CellType::amount);
}

BodyProfile::Fit BodyProfile::fit(const Record& record) const {
  Fit fit;
  for (Index i = 0; i < std::min(width(), record.size()); ++i) {
    if (!is_value_column(i) || type_of(record[i]) == CellType::gap) continue;
    ++(is_misfit(record, i) ? fit.misfits : fit.values);
  }
  return fit;
}

bool BodyProfile::is_row(const Record& record) const {
  if (!has_row_size(record) || 2 * record.nonempty() <= width()) return false;
  bool has_misfit = false;
  for (Index i = 0; i < width(); ++i) {
    if (!is_value_column(i) || type_of(record[i]) == CellType::gap) continue;
    if (!is_misfit(record, i)) return true;
    has_misfit = true;
  }
  return !has_misfit;
}

bool BodyProfile::is_prose(const Record& record, Index i) const {
  const auto spaces = std::ranges::count(record[i], ' ');
  return spaces > 0 && !any_other_row(record, i, [&](std::string_view cell) {
           return std::ranges::count(cell, ' ') >= spaces;
         });
}

}  // namespace matchstick::detail

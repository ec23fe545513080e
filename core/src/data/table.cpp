#include "core/src/data/table.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels/copy.hpp>
#include <numeric>

#include "kernels/src/runtime/fail.hpp"

namespace matchstick::detail {

std::string Table::place(Index row) const {
  return lines.empty() ? fmt::format("{} row {}", source, row)
                       : fmt::format("{} line {}", source, lines[row]);
}

std::string Table::place(Index row, Index column) const {
  const std::string& name = names[column];
  return fmt::format("{}, column {}", place(row), has_header ? '"' + name + '"' : name);
}

Table Table::select_columns(std::span<const Index> chosen) const {
  Table part{source, {}, has_header, rows, {}, lines};
  for (const Index column : chosen) part.names.push_back(names[column]);
  std::visit(
      [&]<class T>(const std::vector<T>& all) {
        std::vector<T> kept;
        kept.reserve(rows * chosen.size());
        for (Index row = 0; row < rows; ++row) {
          for (const Index column : chosen) kept.push_back(all[row * columns() + column]);
        }
        part.values = std::move(kept);
      },
      values);
  return part;
}

void Table::check_finite() const {
  if (holds_bytes()) return;
  std::visit(
      [&](const auto& all) {
        const auto bad =
            std::ranges::find_if(all, [](auto value) { return !std::isfinite(value); });
        if (bad == all.end()) return;
        const Index position = bad - all.begin();
        reject("{}: {} is not a finite number", place(position / columns(), position % columns()),
               *bad);
      },
      values);
}

std::vector<std::string> index_names(Index count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (Index i = 0; i < count; ++i) names.push_back(fmt::to_string(i));
  return names;
}

std::vector<Index> all_rows(Index count) {
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Table table_of(ConstView view, std::string source) {
  if (view.device.is_cuda())
    reject("{} are on {}, but must be on the cpu", source, view.device.name());
  Table table{std::move(source), index_names(view.columns), false, view.rows};
  const auto copy_as = [&]<class T>(std::vector<T> values) {
    Stream stream(Device::cpu(), Threads{1});
    ops::convert(stream, {values.data(), view.rows, view.columns}, view);
    table.values = std::move(values);
  };
  if (view.scalar == Scalar::float32) {
    copy_as(std::vector<float>(view.size()));
  } else {
    copy_as(std::vector<double>(view.size()));
  }
  table.check_finite();
  return table;
}

}  // namespace matchstick::detail

#include "core/src/preprocess/copies.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/src/table/ids.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {
namespace {

/// Returns bits that are the same for equal values, and for all gaps.
std::uint64_t bits_of(double value) {
  return std::isnan(value) ? 1 : value == 0 ? 0 : std::bit_cast<std::uint64_t>(value);
}

std::uint64_t hash_of_row(const Table& table, Index row) {
  std::uint64_t hash = 1;
  for (Index column = 0; column < table.columns(); ++column) {
    const std::uint64_t bits = bits_of(table(row, column));
    hash = (hash ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  return hash;
}

/// A copy often gets a row number of its own.
Table without_row_labels(const Table& table) {
  std::vector<Index> columns = all_rows(table.columns());
  std::erase_if(columns, [&](Index i) {
    return !table.is_array() && table.fields[i].kind == Kind::number && is_row_label(table, i);
  });
  return table.select_columns(columns);
}

/// Whether a row would hardly ever equal another if the columns were independent.
bool varies_too_much_to_coincide(const Table& table, std::span<const Index> rows) {
  const Index count = std::min<Index>(std::ssize(rows), 1000);
  auto equal_rows = static_cast<double>(rows.size());
  for (Index column = 0; column < table.columns(); ++column) {
    std::map<std::uint64_t, Index> seen;
    Index equal_pairs = 0;
    for (Index i = 0; i < count; ++i) {
      equal_pairs += seen[bits_of(table(rows[i * std::ssize(rows) / count], column))]++;
    }
    equal_rows *= 2 * static_cast<double>(equal_pairs + 1) / static_cast<double>(count * count);
    if (equal_rows < 0.05) return true;
  }
  return false;
}

}  // namespace

Copies find_copies(const Samples& samples, std::span<const Index> rows, Threads threads) {
  constexpr Index fewest_originals = 50;
  const Index count = std::ssize(rows);
  if (count <= fewest_originals) return {};
  const Table inputs = without_row_labels(samples.inputs);
  if (!varies_too_much_to_coincide(inputs, rows)) return {};
  std::vector<std::pair<std::uint64_t, std::int32_t>> hashed(count);
  parallel_for(count, inputs.columns(), threads, [&](Index i) {
    hashed[i] = {hash_of_row(inputs, rows[i]), static_cast<std::int32_t>(i)};
  });
  std::ranges::sort(hashed);
  if (std::ranges::adjacent_find(hashed, {}, [](auto row) { return row.first; }) == hashed.end())
    return {};

  // Neighbours in this order either have the same inputs, or are a random pair.
  Copies copies{.originals = std::vector<std::int32_t>(count)};
  Index repeats_with_other_targets = 0;
  Index random_pairs_with_other_targets = 0;
  const auto targets_of = [&](Index i) {
    return hash_of_row(samples.targets, rows[hashed[i].second]);
  };
  for (Index i = 0, first = 0; i < count; ++i) {
    if (hashed[i].first != hashed[first].first) first = i;
    copies.originals[hashed[i].second] = hashed[first].second;
    copies.count += i > first ? 1 : 0;
    copies.repetition += 2 * static_cast<double>(i - first) / static_cast<double>(count);
    if (i > 0 && targets_of(i) != targets_of(i - 1)) {
      ++(i > first ? repeats_with_other_targets : random_pairs_with_other_targets);
    }
  }
  const Index originals = count - copies.count;
  const bool share_targets =
      10 * repeats_with_other_targets * originals < random_pairs_with_other_targets * copies.count;
  return originals >= fewest_originals && share_targets ? copies : Copies();
}

}  // namespace matchstick::detail

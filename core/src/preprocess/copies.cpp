#include "core/src/preprocess/copies.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "core/src/table/profile.hpp"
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

/// A copy often gets an id of its own.
Table without_useless_columns(const Table& table, std::span<const Index> rows) {
  std::vector<Index> columns = all_rows(table.columns());
  std::erase_if(columns, [&](Index i) { return !table.is_array() && why_useless(table, i, rows); });
  return table.select_columns(columns);
}

/// Estimates the chance that two rows would be equal if the columns were independent.
double chance_of_equal_rows(const Table& table, std::span<const Index> rows) {
  const Index count = std::min<Index>(std::ssize(rows), 1000);
  double chance = 1;
  for (Index column = 0; column < table.columns(); ++column) {
    std::map<std::uint64_t, Index> seen;
    Index equal_pairs = 0;
    for (Index i = 0; i < count; ++i) {
      equal_pairs += seen[bits_of(table(rows[i * std::ssize(rows) / count], column))]++;
    }
    chance *= 2 * static_cast<double>(equal_pairs) / static_cast<double>(count * (count - 1));
  }
  return chance;
}

/// Maps each row to the first one with the same inputs. If those inputs fill over a twentieth of
/// the table, as a dormant account's zeros may, every member must see them, so each such row maps
/// to itself.
std::vector<std::int32_t> first_equal_rows(const Table& inputs, std::span<const Index> rows,
                                           Threads threads) {
  const Index count = std::ssize(rows);
  std::vector<std::pair<std::uint64_t, std::int32_t>> hashed(count);
  parallel_for(count, inputs.columns(), threads, [&](Index i) {
    hashed[i] = {hash_of_row(inputs, rows[i]), static_cast<std::int32_t>(i)};
  });
  std::ranges::sort(hashed);
  std::vector<std::int32_t> firsts(count);
  for (Index first = 0, end = 0; first < count; first = end) {
    while (end < count && hashed[end].first == hashed[first].first) ++end;
    for (Index i = first; i < end; ++i) {
      firsts[hashed[i].second] = hashed[20 * (end - first) > count ? i : first].second;
    }
  }
  return firsts;
}

/// Whether repeated rows outnumber the others in some class. `times` says how often each row's
/// inputs occur if it is the first with them, and is 0 otherwise.
bool fill_most_of_a_class(std::span<const Index> times, std::span<const double> classes) {
  struct Tally {
    Index single_rows = 0;
    Index repeated_rows = 0;
    Index originals = 0;
  };
  std::map<double, Tally> tallies;
  for (std::size_t i = 0; i < times.size(); ++i) {
    Tally& tally = tallies[classes.empty() ? 0 : classes[i]];
    (times[i] > 1 ? tally.repeated_rows : tally.single_rows) += times[i];
    tally.originals += times[i] > 1 ? 1 : 0;
  }
  constexpr Index fewest_originals = 10;
  return std::ranges::any_of(std::views::values(tallies), [](const Tally& tally) {
    return tally.originals >= fewest_originals && tally.repeated_rows > tally.single_rows;
  });
}

/// Whether repeats differ from their first rows in their targets far less often than from others.
bool share_targets(const Table& targets, std::span<const Index> rows,
                   std::span<const std::int32_t> firsts) {
  Index repeats = 0;
  Index differing = 0;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    repeats += firsts[i] != i ? 1 : 0;
    differing += hash_of_row(targets, rows[i]) != hash_of_row(targets, rows[firsts[i]]) ? 1 : 0;
  }
  return 4 * static_cast<double>(differing) <
         static_cast<double>(repeats) * (1 - chance_of_equal_rows(targets, rows));
}

}  // namespace

std::vector<std::int32_t> find_originals(const Samples& samples, std::span<const Index> rows,
                                         std::span<const double> classes, Threads threads) {
  const Table inputs = without_useless_columns(samples.inputs, rows);
  std::vector<std::int32_t> firsts = first_equal_rows(inputs, rows, threads);
  std::vector<Index> times(rows.size());
  double equal_pairs = 0;
  for (const std::int32_t first : firsts) equal_pairs += static_cast<double>(times[first]++);
  const auto count = static_cast<double>(rows.size());
  constexpr Index fewest_distinct = 50;
  constexpr double far_more = 5;
  const bool are_copies =
      std::ssize(rows) - std::ranges::count(times, 0) >= fewest_distinct &&
      fill_most_of_a_class(times, classes) &&
      equal_pairs > far_more * chance_of_equal_rows(inputs, rows) * count * (count - 1) / 2 &&
      share_targets(samples.targets, rows, firsts);
  if (!are_copies) firsts.clear();
  return firsts;
}

}  // namespace matchstick::detail

#pragma once

// This is the CPU form of the four kinds of loop that ops/launch.hpp describes.

#include <algorithm>
#include <array>
#include <limits>
#include <matchstick/kernels/detail/map_cpu.hpp>
#include <matchstick/kernels/detail/rounding.hpp>

#include "kernels/internal/scalars.hpp"
#include "kernels/src/cpu/queue.hpp"
#include "kernels/src/cpu/vector_math.hpp"

namespace matchstick::detail {

/// The threads that share a row. On the CPU, that is always just one.
struct CpuThreadGroup {
  Index columns;

  static bool leads() { return true; }

  template <class Visit>
  void each(const Visit& visit) const {
#pragma omp simd
    for (Index column = 0; column < columns; ++column) visit(column);
  }

  template <class Term>
  static Term keep(const Term& term) {
    return term;
  }

  template <class Term>
  auto sum(const Term& term) const {
    using T = decltype(term(0));
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (Index column = 0; column < columns; ++column) total += term(column);
    return static_cast<T>(total);
  }

  template <class Term>
  auto max(const Term& term) const {
    auto top = -std::numeric_limits<decltype(term(0))>::infinity();
#pragma omp simd reduction(max : top)
    for (Index column = 0; column < columns; ++column) {
      const auto value = term(column);
      top = value > top ? value : top;
    }
    return top;
  }
};

struct CpuLoops {
  /// One thread may add millions of terms in sequence, so it adds them in double.
  template <class T>
  using Sum = double;

  template <class Out, class In, std::size_t Inputs, class Functor>
  static void map(Stream& stream, const MapPlan& plan, const Functor& functor) {
    map_on_cpu<Out, In>(stream, plan, functor, std::make_index_sequence<Inputs>());
  }

  template <int Batch, class Functor>
  static void each(Stream& stream, Index rows, Index columns, const Functor& shared) {
    if (columns == 0) return;
    const Index chunk = std::min(columns, elements_per_thread);
    const Index chunks = divide_up(columns, chunk);
    in_parallel(stream, rows * chunks, chunk, [&](Index first, Index end) {
      const Functor functor = shared;
      for (Index i = first; i < end; ++i) {
        const Index row = chunks == 1 ? i : i / chunks;
        const Index start = (i - row * chunks) * chunk;
        const Index stop = std::min(start + chunk, columns);
#pragma GCC ivdep
        for (Index column = start; column < stop; ++column) {
          functor.store(row, column, functor.load(row, column));
        }
      }
    });
  }

  template <int Slots = 0, class Functor>
  static void rows(Stream& stream, ConstView like, const Functor& shared) {
    constexpr Index cost_of_a_row =
        64;  // Starting a row costs about as much as this many elements.
    in_parallel(stream, like.rows, like.columns + cost_of_a_row, [&](Index first, Index end) {
      const Functor functor = shared;
      for (Index row = first; row < end; ++row) functor(CpuThreadGroup{like.columns}, row);
    });
  }

  template <class Reduction>
  static void reduce(Stream& stream, ConstView like, const Reduction& reduction) {
    if (runs_down_columns(like)) {
      in_parallel(stream, divide_up(like.rows, lanes), lanes * like.columns,
                  [&](Index first, Index end) {
                    for (Index group = first; group < end; ++group) {
                      reduce_rows_together(like, reduction, group * lanes);
                    }
                  });
    } else {
      in_parallel(stream, like.rows, like.columns, [&](Index first, Index end) {
        for (Index row = first; row < end; ++row) reduce_row(like.columns, reduction, row);
      });
    }
  }

 private:
  static constexpr Index lanes = 32;

  template <class Body>
  static void in_parallel(Stream& stream, Index count, Index elements_each, const Body& body) {
    CpuQueue::pool_of(stream).divide(
        count, elements_per_thread / std::max<Index>(elements_each, 1),
        [&](Index first, Index end) { vectorized([&] { body(first, end); }); });
  }

  template <class Reduction>
  static void reduce_rows_together(ConstView like, const Reduction reduction, Index first) {
    const Index count = std::min(lanes, like.rows - first);
    std::array<decltype(reduction.identity()), lanes> totals;
    totals.fill(reduction.identity());
    for (Index column = 0; column < like.columns; ++column) {
      for (Index i = 0; i < count; ++i) {
        totals[i] = reduction.combine(totals[i], reduction.load(first + i, column));
      }
    }
    for (Index i = 0; i < count; ++i) reduction.store(first + i, totals[i]);
  }

  template <class Reduction>
  static void reduce_row(Index columns, const Reduction reduction, Index row) {
    std::array<decltype(reduction.identity()), lanes> totals;
    totals.fill(reduction.identity());
    for (Index first = 0; first < columns; first += lanes) {
      const Index count = std::min(lanes, columns - first);
      for (Index i = 0; i < count; ++i) {
        totals[i] = reduction.combine(totals[i], reduction.load(row, first + i));
      }
    }
    for (Index i = 1; i < std::min(lanes, columns); ++i) {
      totals[0] = reduction.combine(totals[0], totals[i]);
    }
    reduction.store(row, totals[0]);
  }
};

}  // namespace matchstick::detail

#include "kernels/src/runtime/overlap.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <span>

namespace matchstick::detail {
namespace {

/// The offsets along one dimension: 0, stride, 2 stride and so on, up to `last_index` strides.
struct Term {
  Index stride;
  Index last_index;
};

/// Whether one value from each term can add up to `total`. The strides must be positive and in
/// descending order.
bool reachable(std::span<const Term> terms, Index total) {
  if (terms.empty()) return total == 0;
  const Term first = terms.front();
  Index divisor = first.stride;
  Index reach_of_rest = 0;
  for (const Term& term : terms.subspan(1)) {
    divisor = std::gcd(divisor, term.stride);
    reach_of_rest += term.stride * term.last_index;
  }
  if (total % divisor != 0) return false;
  for (Index count = std::min(first.last_index, total / first.stride);
       count >= 0 && total - count * first.stride <= reach_of_rest; --count) {
    if (reachable(terms.subspan(1), total - count * first.stride)) return true;
  }
  return false;
}

Index address(ConstView view) { return reinterpret_cast<std::intptr_t>(view.data); }

}  // namespace

bool overlap(ConstView a, ConstView b) {
  if (a.empty() || b.empty() || a.device != b.device) return false;
  // A byte of a is a byte of b if the offsets within a, less those within b, make up the distance
  // between the two starts.
  const Index a_size = size_of(a.scalar);
  const Index b_size = size_of(b.scalar);
  const Index unit = std::min(a_size, b_size);
  std::array<Term, 6> terms{{{a.row_stride * a_size, a.rows - 1},
                             {a.column_stride * a_size, a.columns - 1},
                             {unit, a_size / unit - 1},
                             {-b.row_stride * b_size, b.rows - 1},
                             {-b.column_stride * b_size, b.columns - 1},
                             {-unit, b_size / unit - 1}}};
  Index total = address(b) - address(a);
  Index reach = 0;
  for (Term& term : terms) {
    // A dimension with a negative stride is counted from its other end.
    if (term.stride < 0) total -= term.stride * term.last_index;
    term.stride = std::abs(term.stride);
    reach += term.stride * term.last_index;
  }
  if (total < 0 || total > reach) return false;

  std::ranges::sort(terms, std::greater(), &Term::stride);
  std::size_t kept = 0;
  for (const Term term : terms) {
    if (term.stride == 0 || term.last_index == 0) continue;
    if (kept > 0 && terms[kept - 1].stride == term.stride) {
      terms[kept - 1].last_index += term.last_index;
    } else {
      terms[kept++] = term;
    }
  }
  return reachable(std::span(terms).first(kept), total);
}

bool overlaps_itself(ConstView view) {
  if (view.empty() || view.is_contiguous()) return false;
  const Index divisor = std::gcd(view.row_stride, view.column_stride);
  if (divisor == 0) return true;
  return std::abs(view.column_stride) / divisor < view.rows &&
         std::abs(view.row_stride) / divisor < view.columns;
}

bool same_elements(ConstView a, ConstView b) {
  return a.data == b.data && size_of(a.scalar) == size_of(b.scalar) && a.rows == b.rows &&
         a.columns == b.columns && (a.rows <= 1 || a.row_stride == b.row_stride) &&
         (a.columns <= 1 || a.column_stride == b.column_stride);
}

}  // namespace matchstick::detail

#include "kernels/src/cpu/gemm.hpp"

#include <algorithm>
#include <matchstick/kernels/buffer.hpp>
#include <matchstick/kernels/detail/map_cpu.hpp>

#include "kernels/internal/vector_kernels.hpp"
#include "kernels/src/ops/bias_formula.hpp"

namespace matchstick::detail {
namespace {

/// A product is cut into blocks of this size. Each block's sums start from 0 and are then added to
/// c, so a long sum's rounding errors grow slowly.
constexpr Index block_rows = BlockProduct<float>::max_rows;
constexpr Index block_columns = 512;
constexpr Index block_depth = 512;

/// The stride of a dimension of size 1 may be anything, and this makes it suit the kernels.
template <class T, class Void>
Strided<T> strided(const BasicView<Void>& view) {
  return {static_cast<T*>(view.data), view.rows == 1 ? 1 : view.row_stride,
          view.columns == 1 ? 1 : view.column_stride};
}

/// Gives padded rows that belong to the calling thread, and which it keeps for later products.
template <class T>
Strided<T> working_rows(Buffer& kept, Index rows, Index columns) {
  const Index pitch = padded_pitch(columns);
  if (kept.view().size() < rows * pitch) kept = Buffer({}, scalar_of<T>, rows, pitch);
  return {static_cast<T*>(kept.view().data), pitch};
}

template <class T>
class Multiplier {
 public:
  explicit Multiplier(const Product& product) : product_(product) {}

  void multiply(const Region& part) const {
    const Index end_row = part.row + part.rows;
    const Index end_column = part.column + part.columns;
    for (Index row = part.row; row < end_row; row += block_rows) {
      for (Index k = 0; k < depth_; k += block_depth) {
        const Index rows = std::min(block_rows, end_row - row);
        const Strided<const T> a = block_of_a(row, rows, k);
        for (Index column = part.column; column < end_column; column += block_columns) {
          multiply_block(a, k, {row, column, rows, std::min(block_columns, end_column - column)});
        }
      }
    }
  }

 private:
  /// The columns of a transposed operand may all fall in one set of the cache, so it is copied.
  Strided<const T> block_of_a(Index row, Index rows, Index k) const {
    if (a_.column_stride <= block_rows / 2) return a_.from(row, k);
    thread_local Buffer kept;
    const Index depth = std::min(block_depth, depth_ - k);
    const Strided<T> copy = working_rows<T>(kept, depth, rows);
    for (Index i = 0; i < depth; ++i) std::copy_n(a_.at(row, k + i), rows, copy.at(i, 0));
    return copy.transposed();
  }

  void multiply_block(Strided<const T> a, Index k, const Region& block) const {
    thread_local Buffer kept;
    const Strided<T> sums = working_rows<T>(kept, block.rows, block.columns);
    const auto finish = [&](const Region& done) {
      add_to_c(sums.from(done.row, done.column), k,
               {block.row + done.row, block.column + done.column, done.rows, done.columns});
    };
    const BlockProduct<T> product{.c = sums,
                                  .a = a,
                                  .b = b_.from(k, block.column),
                                  .rows = block.rows,
                                  .columns = block.columns,
                                  .depth = std::min(block_depth, depth_ - k),
                                  .finish = RegionVisitor(&finish)};
    const VectorKernels& kernels = vector_kernels();
    if constexpr (std::is_same_v<T, double>) {
      kernels.multiply_doubles(product);
    } else if (product_.c.rows == 1 && a.column_stride == 1 && b_.row_stride == 1) {
      kernels.multiply_one_row(product);
    } else {
      kernels.multiply(product);
    }
  }

  void add_to_c(Strided<const T> sums, Index k, const Region& region) const {
    const auto alpha = static_cast<T>(product_.alpha);
    const T beta = k == 0 ? static_cast<T>(product_.beta) : 1;
    const bool biased = k + block_depth >= depth_ && !product_.bias.empty();
    const AddBias add_bias{product_.relu};
    const Index columns = region.columns;
    const Index step = c_.column_stride;
    vectorized([&] {
      for (Index row = 0; row < region.rows; ++row) {
        const T* const from = sums.at(row, 0);
        T* const to = c_.at(region.row + row, region.column);
        if (beta == 0) {  // c may then hold anything, even NaN.
          for (Index i = 0; i < columns; ++i) to[i * step] = alpha * from[i];
        } else {
          for (Index i = 0; i < columns; ++i) to[i * step] = alpha * from[i] + beta * to[i * step];
        }
        if (!biased) continue;
        const T* const bias = static_cast<const T*>(product_.bias.data) + region.column;
        for (Index i = 0; i < columns; ++i) to[i] = add_bias(to[i], bias[i]);
      }
    });
  }

  const Product& product_;
  Strided<T> c_ = strided<T>(product_.c);
  Strided<const T> a_ = strided<const T>(product_.a);
  Strided<const T> b_ = strided<const T>(product_.b);
  Index depth_ = product_.a.columns;
};

}  // namespace

void gemm_on_cpu(ThreadPool& pool, const Product& product) {
  const View& c = product.c;
  if (c.columns == 1 && c.rows > 1 && product.bias.empty()) {  // The vectors run along c's rows.
    return gemm_on_cpu(pool, {c.transposed(), product.b.transposed(), product.a.transposed(),
                              product.alpha, product.beta});
  }
  // Each part is a whole number of groups of rows or columns, to suit the kernels' tiles.
  constexpr Index multiplications_per_thread = 200'000;
  const bool by_rows = c.rows > c.columns;
  const Index group = by_rows ? 12 : widest_vector;
  const Index length = by_rows ? c.rows : c.columns;
  const Index multiplications_per_group = group * (c.size() / length) * product.a.columns;
  const auto multiply_part = [&](Index first_group, Index end_group) {
    const Index first = first_group * group;
    const Index count = std::min(end_group * group, length) - first;
    const Region part =
        by_rows ? Region{first, 0, count, c.columns} : Region{0, first, c.rows, count};
    if (c.scalar == Scalar::float64) {
      Multiplier<double>(product).multiply(part);
    } else {
      Multiplier<float>(product).multiply(part);
    }
  };
  pool.divide(divide_up(length, group), multiplications_per_thread / multiplications_per_group + 1,
              multiply_part);
}

}  // namespace matchstick::detail

#pragma once

// The CPU's kernels for one thread and one block of rows. They are compiled from one source for
// each instruction set. No result depends on how the rows or the columns are divided among calls,
// so none depends on the number of threads.

#include <matchstick/kernels/activations.hpp>
#include <matchstick/kernels/detail/rounding.hpp>
#include <matchstick/kernels/random.hpp>
#include <optional>
#include <span>

#include "kernels/internal/loss.hpp"
#include "kernels/internal/thread_pool.hpp"
#include "kernels/internal/update.hpp"

namespace matchstick::detail {

/// The values in the widest vector of float32, which fills a cache line.
inline constexpr Index widest_vector = 16;

/// The kernels take *padded* rows, which start on cache lines and may be read and written up to a
/// multiple of `widest_vector` columns. This gives the distance between such rows. It is an odd
/// number of cache lines, so that a column spreads over all of the cache's sets.
constexpr Index padded_pitch(Index columns) {
  return (divide_up(columns, widest_vector) | 1) * widest_vector;
}

/// A matrix whose size is known from elsewhere.
template <class T>
struct Strided {
  T* data = nullptr;
  Index row_stride = 0;
  Index column_stride = 1;

  T* at(Index row, Index column) const { return data + row * row_stride + column * column_stride; }
  /// Gives the part that starts at this element. A null matrix stays null.
  Strided from(Index row, Index column) const {
    return {data != nullptr ? at(row, column) : nullptr, row_stride, column_stride};
  }
  Strided transposed() const { return {data, column_stride, row_stride}; }
  operator Strided<const T>() const { return {data, row_stride, column_stride}; }
};

/// A rectangle within a matrix.
struct Region {
  Index row;
  Index column;
  Index rows;
  Index columns;
};

/// Refers to a function that takes a region.
class RegionVisitor {
 public:
  RegionVisitor() = default;
  template <class Visit>
  explicit RegionVisitor(const Visit* visit)
      : visit_(visit), call_([](const void* erased, const Region& region) {
          (*static_cast<const Visit*>(erased))(region);
        }) {}

  void operator()(const Region& region) const {
    if (call_ != nullptr) call_(visit_, region);
  }

 private:
  const void* visit_ = nullptr;
  void (*call_)(const void*, const Region&) = nullptr;
};

/// Describes c = a b + bias, for up to a few hundred rows.
template <class T>
struct BlockProduct {
  Strided<T> c;  ///< Its rows are padded.
  Strided<const T> a;
  Strided<const T> b;  ///< One of its strides is 1.
  Index rows;
  Index columns;
  Index depth;
  const T* bias = nullptr;
  bool adds_to_c = false;  ///< Whether the sums start from c, and not from the bias or 0.
  bool b_is_padded = false;
  /// Whether terms with a factor of 0 may be skipped, which changes a sum only if the other factor
  /// is not finite. Then `a` or its transpose must be padded.
  bool skips_zeros = false;
  /// It is given each part of c as soon as that is complete, and so still in the L1 cache. A part
  /// is as wide as its panel.
  RegionVisitor finish;

  static constexpr Index max_rows = 256;
};

/// An activation and then dropout, either of which may be left out.
struct ElementSteps {
  std::optional<ActivationFormula> activation;
  double dropout_rate = 0;
  RandomKey random;

  bool empty() const { return !activation && dropout_rate == 0; }
  /// Whether the backward pass needs slopes from the forward pass. ReLU's output tells its slope.
  bool needs_slopes() const {
    return !empty() && activation != activation_formula<activation::Relu>;
  }
};

/// A block of rows on its way through some `ElementSteps`. The matrices are padded.
struct ElementBlock {
  ElementSteps steps;
  Strided<const float> input;  ///< It may be the output.
  Strided<float> output;
  Strided<float> slopes;  ///< They are null if they aren't needed.
  Index first_row = 0;    ///< The block's place in its batch, which the dropout mask depends on.
  Index width = 0;
};

/// Matching parts of the parameters and their gradients and moments.
struct UpdateBlock {
  const UpdateRule& rule;
  const StepState& state;
  bool decays;
  Strided<const float> gradients;
  Strided<float> parameters;
  float* first_moments;   ///< The moments have the parameters' strides.
  float* second_moments;  ///< It is null for SGD.
  Index rows_after = 0;   ///< This many rows below the block are the next to be updated.
};

struct VectorKernels {
  std::string_view name;  ///< "avx512", "avx2", "neon" or "scalar".
  Index panel_width;      ///< A product is fastest on multiples of this many columns.
  /// The peak rate of `multiply`, as a multiple of the processor's in float32.
  Index relative_peak = 1;

  void (*multiply)(const BlockProduct<float>& product);
  void (*multiply_doubles)(const BlockProduct<double>& product);
  /// The same for one row of `a`, and a `b` whose columns are contiguous. It copies nothing, and
  /// rounds differently. Only the fields up to `bias`, and `finish`, are read.
  void (*multiply_one_row)(const BlockProduct<float>& product);
  /// The region starts at a multiple of 8 columns.
  void (*apply_steps)(const ElementBlock& block, const Region& region);
  /// Turns the gradient at the steps' output into the one at their input.
  void (*undo_steps)(const ElementBlock& block, Strided<float> gradient, const Region& region);
  /// As `compute_loss`, for some padded float32 rows of a batch of `batch_rows`.
  void (*loss)(const LossFormula& formula, const LossOperands& operands, Index batch_rows);
  /// Copies the rows that `order` lists, or the first ones if it is null. They need no padding, and
  /// may hold any 32-bit values.
  void (*gather)(Strided<float> to, Strided<const float> from, const std::int32_t* order,
                 Index rows, Index columns);
  /// Writes or adds the sum of the rows of `from` to the row `to`. Both are padded.
  void (*sum_rows)(float* to, Strided<const float> from, Index rows, Index columns, bool adds);
  void (*update)(const UpdateBlock& block, Index rows, Index columns);
};

/// The kernels for each instruction set that this processor has, the fastest first.
std::span<const VectorKernels* const> supported_vector_kernels();

/// The kernels in use. They are the fastest, unless the environment variable MATCHSTICK_VECTORS
/// names others.
const VectorKernels& vector_kernels();

/// The kernels in use, but with a `multiply` that rounds `a` and `b` to bf16 and sums in float32.
/// It is null unless they are for AVX-512, and the processor has AMX that we may use, or is AMD's
/// with AVX-512 BF16.
const VectorKernels* bf16_kernels();

/// Lets a test change the kernels in use, while no other thread computes.
void use_vector_kernels(const VectorKernels& kernels);

/// The threads of a stream on the CPU.
ThreadPool& threads_of(Stream& stream);

/// While it exists, its thread takes subnormal numbers for zeros, since they can slow arithmetic a
/// hundredfold. It then puts the floating-point mode back.
class FlushSubnormals {
 public:
  FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals();

 private:
  std::uint64_t mode_;
};

}  // namespace matchstick::detail

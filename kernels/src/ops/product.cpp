#include "kernels/internal/product.hpp"

#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/products.hpp>
#include <vector>

#include "kernels/src/ops/bias_formula.hpp"
#include "kernels/src/runtime/blas_layout.hpp"

namespace matchstick {
namespace detail {
namespace {

/// Owns temporary contiguous copies of the operands that BLAS can't take as they are.
class TemporaryOperands {
 public:
  explicit TemporaryOperands(Stream& stream) : stream_(stream) {}

  bool needed_for(ConstView view) const {
    return !suits_blas(view) || view.scalar != scalar_for(view);
  }

  View zeros(Index rows, Index columns, ConstView like) {
    const View view = allocate(rows, columns, like);
    ops::fill(stream_, view, 0);
    return view;
  }

  View copy_of(ConstView original) {
    const View view = allocate(original.rows, original.columns, original);
    ops::convert(stream_, view, original);
    return view;
  }

 private:
  /// The CPU multiplies no 16-bit type, and float32 holds both exactly.
  static Scalar scalar_for(ConstView view) {
    return view.device.is_cuda() ? view.scalar : arithmetic_of(view.scalar);
  }

  View allocate(Index rows, Index columns, ConstView like) {
    const Scalar scalar = scalar_for(like);
    memory_.push_back(stream_.queue().temporary(rows * columns * size_of(scalar)));
    return {memory_.back().get(), scalar, rows, columns, like.device};
  }

  Stream& stream_;
  std::vector<std::shared_ptr<void>> memory_;
};

void check_operands(const Stream& stream, const Product& product) {
  const Checks checks("matmul(c, a, b)");
  const auto& [c, a, b] = std::tie(product.c, product.a, product.b);
  checks.output(c, stream);
  checks.shape(1, a, c.rows, a.columns);
  checks.shape(2, b, a.columns, c.columns);
  if (a.scalar == Scalar::int32) checks.reject_scalar(1, a.scalar);
  checks.scalar(2, b, a.scalar);
  if (c.scalar != arithmetic_of(a.scalar)) checks.scalar(0, c, a.scalar);
  checks.separate_input(c, 1, a, stream);
  checks.separate_input(c, 2, b, stream);
}

}  // namespace

void multiply(Stream& stream, Product product) {
  check_operands(stream, product);
  if (product.c.empty()) return;
  if (product.bias.empty() && !in_row_order(product.c)) {
    std::tie(product.a, product.b) = std::pair(product.b.transposed(), product.a.transposed());
    product.c = product.c.transposed();
  }

  const View c = product.c;
  TemporaryOperands temporaries(stream);
  if (product.a.columns == 0) {  // An empty sum is zero, so the result is beta c.
    product.a = temporaries.zeros(c.rows, 1, product.a);
    product.b = temporaries.zeros(1, c.columns, product.b);
  }
  for (ConstView* operand : {&product.a, &product.b}) {
    if (temporaries.needed_for(*operand)) *operand = temporaries.copy_of(*operand);
  }
  if (temporaries.needed_for(c) || !in_row_order(c)) {
    product.c = temporaries.copy_of(c);
    if (!product.bias.empty()) product.bias = temporaries.copy_of(product.bias);
  }

  if (!stream.queue().multiply(product) && !product.bias.empty()) {
    apply(AddBias{product.relu}, "matmul(c, c, bias)", stream, product.c,
          {product.c, product.bias.broadcast(c.rows, c.columns)});
  }
  if (product.c.data != c.data) ops::convert(stream, c, product.c);
}

}  // namespace detail

void ops::matmul(Stream& stream, View c, ConstView a, ConstView b, double alpha, double beta) {
  detail::multiply(stream, {.c = c, .a = a, .b = b, .alpha = alpha, .beta = beta});
}

}  // namespace matchstick

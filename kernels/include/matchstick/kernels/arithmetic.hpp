#pragma once

// These element-wise operations take float32, float64 and int32. Overflow of int32 wraps.

#include <matchstick/kernels/detail/operation.hpp>

namespace matchstick::detail {
struct Add;
struct Subtract;
struct Multiply;
struct Divide;
struct Square;
struct Abs;
struct Binarize;
struct Affine;
struct ShiftScale;
struct MultiplyAffine;
struct AddProduct;
struct AddProductAffine;
}  // namespace matchstick::detail

namespace matchstick::ops {

// Each of these takes the stream first, as in add(stream, out, a, b).
inline constexpr detail::Binary<detail::Add> add{"add(out, a, b)"};
inline constexpr detail::Binary<detail::Subtract> subtract{"subtract(out, a, b)"};
inline constexpr detail::Binary<detail::Multiply> multiply{"multiply(out, a, b)"};
/// Division of int32 truncates, and a zero divisor gives 0.
inline constexpr detail::Binary<detail::Divide> divide{"divide(out, a, b)"};
inline constexpr detail::Unary<detail::Square> square{"square(out, a)"};
inline constexpr detail::Unary<detail::Abs> abs{"abs(out, a)"};
/// out = a > s ? 1 : 0
inline constexpr detail::Binary<detail::Binarize> binarize{"binarize(out, a, s)"};

/// y = s * y + t
inline void affine(Stream& stream, View y, const Operand& s, const Operand& t) {
  detail::apply<detail::Affine>("affine(y, y, s, t)", stream, y, {y, s, t});
}

/// out = s * (a + t)
inline void shift_scale(Stream& stream, View out, const Operand& a, const Operand& s,
                        const Operand& t) {
  detail::apply<detail::ShiftScale>("shift_scale(out, a, s, t)", stream, out, {a, s, t});
}

/// y *= s * a + t
inline void multiply_affine(Stream& stream, View y, const Operand& a, const Operand& s,
                            const Operand& t) {
  detail::apply<detail::MultiplyAffine>("multiply_affine(y, y, a, s, t)", stream, y, {y, a, s, t});
}

/// y += a * b
inline void add_product(Stream& stream, View y, const Operand& a, const Operand& b) {
  detail::apply<detail::AddProduct>("add_product(y, y, a, b)", stream, y, {y, a, b});
}

/// y += a * (s * b + t)
inline void add_product_affine(Stream& stream, View y, const Operand& a, const Operand& b,
                               const Operand& s, const Operand& t) {
  detail::apply<detail::AddProductAffine>("add_product_affine(y, y, a, b, s, t)", stream, y,
                                          {y, a, b, s, t});
}

/// A factor or a divisor. The kernel does the negation, so `value` may stay on the device.
struct Scale {
  Operand value;
  bool divide = false;
  bool negate = false;
};

/// y = (a scaled by s)
void scaled_sum(Stream& stream, View y, const Operand& a, const Scale& s);
/// y = (a scaled by s) + (b scaled by t)
void scaled_sum(Stream& stream, View y, const Operand& a, const Scale& s, const Operand& b,
                const Scale& t);
/// y += (a scaled by s) + (b scaled by t)
void add_scaled_sum(Stream& stream, View y, const Operand& a, const Scale& s, const Operand& b,
                    const Scale& t);

/// a += (u v^T scaled by alpha). `u` and `v` are each one row or one column.
void rank1_update(Stream& stream, View a, ConstView u, ConstView v, const Scale& alpha);

}  // namespace matchstick::ops

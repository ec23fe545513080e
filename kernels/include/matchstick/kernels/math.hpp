#pragma once

// These apply <cmath>'s functions to float32 or float64 elements. tanh is in activations.hpp.

#include <matchstick/kernels/detail/operation.hpp>

namespace matchstick::detail {
struct Sqrt;
struct Exp;
struct Log;
struct Log2;
struct Log10;
struct Sin;
struct Cos;
struct Tan;
struct Asin;
struct Acos;
struct Atan;
struct Sinh;
struct Cosh;
struct Asinh;
struct Acosh;
struct Atanh;
struct Ceil;
struct Floor;
struct Trunc;
struct Round;
struct Sign;
struct Signum;
struct Signbit;
struct Pow;
struct Atan2;
struct Min;
struct Max;
}  // namespace matchstick::detail

namespace matchstick::ops {

// Each of these is called as sqrt(stream, out, a).
inline constexpr detail::Unary<detail::Sqrt> sqrt{"sqrt(out, a)"};
inline constexpr detail::Unary<detail::Exp> exp{"exp(out, a)"};
inline constexpr detail::Unary<detail::Log> log{"log(out, a)"};
inline constexpr detail::Unary<detail::Log2> log2{"log2(out, a)"};
inline constexpr detail::Unary<detail::Log10> log10{"log10(out, a)"};
inline constexpr detail::Unary<detail::Sin> sin{"sin(out, a)"};
inline constexpr detail::Unary<detail::Cos> cos{"cos(out, a)"};
inline constexpr detail::Unary<detail::Tan> tan{"tan(out, a)"};
inline constexpr detail::Unary<detail::Asin> asin{"asin(out, a)"};
inline constexpr detail::Unary<detail::Acos> acos{"acos(out, a)"};
inline constexpr detail::Unary<detail::Atan> atan{"atan(out, a)"};
inline constexpr detail::Unary<detail::Sinh> sinh{"sinh(out, a)"};
inline constexpr detail::Unary<detail::Cosh> cosh{"cosh(out, a)"};
inline constexpr detail::Unary<detail::Asinh> asinh{"asinh(out, a)"};
inline constexpr detail::Unary<detail::Acosh> acosh{"acosh(out, a)"};
inline constexpr detail::Unary<detail::Atanh> atanh{"atanh(out, a)"};
inline constexpr detail::Unary<detail::Ceil> ceil{"ceil(out, a)"};
inline constexpr detail::Unary<detail::Floor> floor{"floor(out, a)"};
inline constexpr detail::Unary<detail::Trunc> trunc{"trunc(out, a)"};
/// Rounds halves away from zero.
inline constexpr detail::Unary<detail::Round> round{"round(out, a)"};
/// Gives -1, 0 or 1. NaN gives 0.
inline constexpr detail::Unary<detail::Sign> sign{"sign(out, a)"};
/// Gives -1 if the sign bit is set, as it is in -0, and otherwise 1. NaN gives NaN.
inline constexpr detail::Unary<detail::Signum> signum{"signum(out, a)"};
/// Gives 1 if the sign bit is set, and otherwise 0.
inline constexpr detail::Unary<detail::Signbit> signbit{"signbit(out, a)"};

// Each of these is called as pow(stream, out, a, b).
inline constexpr detail::Binary<detail::Pow> pow{"pow(out, a, b)"};
inline constexpr detail::Binary<detail::Atan2> atan2{"atan2(out, a, b)"};
/// If one operand is NaN, the result is the other.
inline constexpr detail::Binary<detail::Min> min{"min(out, a, b)"};
/// If one operand is NaN, the result is the other.
inline constexpr detail::Binary<detail::Max> max{"max(out, a, b)"};

}  // namespace matchstick::ops

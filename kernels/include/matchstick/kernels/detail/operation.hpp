#pragma once

// The public headers use these types to declare an element-wise operation whose formula is compiled
// into the library.

#include <initializer_list>
#include <matchstick/kernels/stream.hpp>
#include <string_view>

namespace matchstick::detail {

/// `signature` reads like "add(out, a, b)", and gives the names that errors use.
template <class Formula>
void apply(std::string_view signature, Stream& stream, View out,
           std::initializer_list<Operand> inputs);

template <class Formula>
struct Unary {
  std::string_view signature;
  void operator()(Stream& stream, View out, const Operand& a) const {
    apply<Formula>(signature, stream, out, {a});
  }
};

template <class Formula>
struct Binary {
  std::string_view signature;
  void operator()(Stream& stream, View out, const Operand& a, const Operand& b) const {
    apply<Formula>(signature, stream, out, {a, b});
  }
};

}  // namespace matchstick::detail

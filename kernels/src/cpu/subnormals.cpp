#include "kernels/internal/vector_kernels.hpp"

namespace matchstick::detail {
namespace {

#ifdef __x86_64__
constexpr std::uint64_t flush_bits = 0x8040;  // These are "flush to zero" and "denormals are zero".
std::uint64_t floating_point_mode() { return __builtin_ia32_stmxcsr(); }
void set_floating_point_mode(std::uint64_t mode) {
  __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode));
}
#elif defined(__aarch64__)
constexpr std::uint64_t flush_bits = 1 << 24;
std::uint64_t floating_point_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_floating_point_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t flush_bits = 0;
std::uint64_t floating_point_mode() { return 0; }
void set_floating_point_mode(std::uint64_t /*mode*/) {}
#endif

}  // namespace

FlushSubnormals::FlushSubnormals() : mode_(floating_point_mode()) {
  set_floating_point_mode(mode_ | flush_bits);
}

FlushSubnormals::~FlushSubnormals() { set_floating_point_mode(mode_); }

}  // namespace matchstick::detail

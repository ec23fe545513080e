#pragma once

#include <string>
#include <string_view>

namespace matchstick {

/// The CPU or one GPU. The default is the CPU.
class Device {
 public:
  static constexpr Device cpu() { return {}; }
  /// Names a GPU. Its first use throws if it isn't there.
  static constexpr Device cuda(int index = 0) {
    Device device;
    device.is_cuda_ = true;
    device.index_ = index;
    return device;
  }
  /// Reads "cpu", "cuda", "cuda:N" or "auto", which is the first GPU or else the CPU.
  static Device parse(std::string_view name);
  /// The number of usable GPUs: 0 without a driver or the CUDA back end.
  static int cuda_count();

  constexpr bool is_cuda() const { return is_cuda_; }
  constexpr int index() const { return index_; }
  /// "cpu" or "cuda:N".
  std::string name() const;
  constexpr bool operator==(const Device&) const = default;

 private:
  bool is_cuda_ = false;
  int index_ = 0;
};

}  // namespace matchstick

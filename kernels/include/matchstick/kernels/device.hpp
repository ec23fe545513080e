#pragma once

#include <string>
#include <string_view>

namespace matchstick {

/// The CPU or one GPU. The default is the CPU.
class Device {
 public:
  static constexpr Device cpu() { return {}; }
  /// Names a GPU. Its first use throws if it is missing, or if the program has no code for it.
  static constexpr Device cuda(int index = 0) {
    Device device;
    device.is_cuda_ = true;
    device.index_ = index;
    return device;
  }
  /// Reads "cpu", "cuda", "cuda:N" or "auto". The last gives the first GPU that the program has
  /// code for, or else the CPU.
  static Device parse(std::string_view name);
  /// The number of GPUs in the machine, or 0 if the program can use none of them.
  static int cuda_count();

  constexpr bool is_cuda() const { return is_cuda_; }
  constexpr int index() const { return index_; }
  /// Returns "cpu" or "cuda:N".
  std::string name() const;
  constexpr bool operator==(const Device&) const = default;

 private:
  bool is_cuda_ = false;
  int index_ = 0;
};

}  // namespace matchstick

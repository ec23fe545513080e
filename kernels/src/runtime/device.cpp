#include <charconv>
#include <matchstick/kernels/buffer.hpp>

#include "kernels/internal/backend.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick {

Device Device::parse(std::string_view name) {
  if (name == "auto") return cuda_count() > 0 ? cuda() : cpu();
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int index = -1;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, index).ptr == end && index >= 0) {
      return cuda(index);
    }
  }
  detail::reject(R"("{}" is not a device; use auto, cpu, cuda or cuda:N)", name);
}

int Device::cuda_count() {
  return detail::cuda_backend != nullptr ? detail::cuda_backend->device_count() : 0;
}

std::string Device::name() const { return is_cuda_ ? fmt::format("cuda:{}", index_) : "cpu"; }

std::string_view detail::why_no_gpu() {
  return cuda_backend != nullptr ? "no NVIDIA GPU with a working driver was found"
                                 : "this program was built without CUDA";
}

const detail::Backend& detail::backend_for(Device device) {
  if (!device.is_cuda()) return cpu_backend();
  const int count = Device::cuda_count();
  if (count == 0) fail("can't use {}: {}; use the device cpu or auto", device.name(), why_no_gpu());
  if (device.index() < 0 || device.index() >= count) {
    fail("can't use {}: the last GPU here is cuda:{}", device.name(), count - 1);
  }
  return *cuda_backend;
}

Buffer::Buffer(Device device, Scalar scalar, Index rows, Index columns)
    : view_(nullptr, scalar, rows, columns, device) {
  const detail::Backend& backend = detail::backend_for(device);
  const double bytes = static_cast<double>(rows) * static_cast<double>(columns) *
                       static_cast<double>(size_of(scalar));
  if (bytes < 0x1p60) {
    memory_ = backend.allocate(device, std::max<Index>(view_.size() * size_of(scalar), 1));
  }
  if (!memory_) {
    detail::fail("out of memory on {}: no room for {}x{} {} ({:.1f} GiB)", device.name(), rows,
                 columns, name_of(scalar), bytes / 0x1p30);
  }
  view_.data = memory_.get();
}

}  // namespace matchstick

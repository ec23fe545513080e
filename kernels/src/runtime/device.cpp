#include <charconv>
#include <matchstick/kernels/buffer.hpp>

#include "kernels/internal/backend.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick {
namespace {

int installed_gpus() {
  return detail::cuda_backend != nullptr ? detail::cuda_backend->device_count() : 0;
}

}  // namespace

Device Device::parse(std::string_view name) {
  if (name == "auto") return detail::first_usable_device();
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

int Device::cuda_count() { return detail::first_usable_device().is_cuda() ? installed_gpus() : 0; }

std::string Device::name() const { return is_cuda_ ? fmt::format("cuda:{}", index_) : "cpu"; }

Device detail::first_usable_device(int first) {
  const int count = installed_gpus();
  for (int i = 0; i < count; ++i) {
    const Device gpu = Device::cuda((first + i) % count);
    if (cuda_backend->why_unusable(gpu).empty()) return gpu;
  }
  return Device::cpu();
}

std::string detail::why_no_gpu() {
  if (cuda_backend == nullptr) return "this program was built without CUDA";
  if (installed_gpus() == 0) return "no NVIDIA GPU with a working driver was found";
  return "can't use cuda:0: " + cuda_backend->why_unusable(Device::cuda());
}

const detail::Backend& detail::backend_for(Device device) {
  if (!device.is_cuda()) return cpu_backend();
  const int count = installed_gpus();
  if (count == 0) fail("can't use {}: {}; use the device cpu or auto", device.name(), why_no_gpu());
  if (device.index() < 0 || device.index() >= count) {
    fail("can't use {}: the last GPU here is cuda:{}", device.name(), count - 1);
  }
  if (const std::string reason = cuda_backend->why_unusable(device); !reason.empty()) {
    fail("can't use {}: {}; or use the device {}", device.name(), reason,
         first_usable_device().name());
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
    detail::fail("out of memory on {}: no room for {}x{} {} ({:.1f} MiB)", device.name(), rows,
                 columns, name_of(scalar), bytes / 0x1p20);
  }
  view_.data = memory_.get();
}

}  // namespace matchstick

// Runs a lambda of one's own over several views, as one kernel.

#include <iostream>
#include <matchstick/kernels.hpp>
#include <matchstick/kernels/map.cuh>
#include <vector>

namespace ms = matchstick;

int main() {
  const ms::Device device = ms::Device::parse("auto");
  ms::Stream stream(device);
  std::vector<float> values{1, 2, 3, 4};
  const ms::View host(values.data(), 2, 2);
  ms::Buffer a(device, ms::Scalar::float32, 2, 2);
  ms::Buffer out(device, ms::Scalar::float32, 2, 2);
  ms::transfer(stream, a.view(), host);

  // out = relu(a - a^T) + 10
  const auto rise = [] __host__ __device__(float x, float y, float shift) {
    return ms::activation::Relu::value(x - y) + shift;
  };
  ms::ops::map<float>(stream, rise, out.view(), a.view(), a.view().transposed(), 10);

  ms::transfer(stream, host, out.view());
  stream.synchronize();
  for (const float value : values) std::cout << value << ' ';
  std::cout << "on " << device.name() << '\n';
}

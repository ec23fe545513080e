// Usage: PROGRAM BACK_END

#include <iostream>
#include <matchstick/kernels.hpp>
#include <vector>

#include "back_end.hpp"

namespace ms = matchstick;

int main(int count, char** arguments) try {
  if (count != 2) return 2;
  expect_back_end(arguments[1]);
  ms::Stream stream(ms::Device::parse("auto"));
  std::vector<float> values{1, 2, 3, 4};
  const ms::View host(values.data(), 2, 2);
  ms::Buffer a(stream.device(), ms::Scalar::float32, 2, 2);
  ms::Buffer out(stream.device(), ms::Scalar::float32, 2, 2);
  ms::transfer(stream, a.view(), host);
  ms::ops::matmul(stream, out.view(), a.view(), a.view());
  ms::ops::multiply(stream, out.view(), out.view(), a.view());
  ms::transfer(stream, host, out.view());
  stream.synchronize();
  return values == std::vector<float>{7, 20, 45, 88} ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

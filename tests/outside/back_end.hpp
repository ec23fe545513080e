#pragma once

#include <matchstick/kernels.hpp>
#include <stdexcept>
#include <string>

/// Throws unless the program was linked with the back end `expected`: "cuda" or "cpu". Without a
/// GPU, the reason for refusing one tells them apart.
inline void expect_back_end(const std::string& expected) {
  std::string found = "cuda";
  try {
    const matchstick::Stream stream(matchstick::Device::cuda());
  } catch (const matchstick::Error& error) {
    if (std::string(error.what()).find("no NVIDIA GPU") == std::string::npos) found = "cpu";
  }
  if (found != expected) throw std::runtime_error("the back end is " + found + ", not " + expected);
}

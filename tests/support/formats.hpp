#pragma once

// The bytes of files in the binary formats.

#include <fmt/format.h>
#include <zlib.h>

#include <fstream>
#include <string>

#include "tests/support/support.hpp"

namespace matchstick::test {

/// The header is padded as NumPy pads it, to a multiple of 64 bytes.
inline std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                       bool fortran = false) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}",
                                         type, fortran ? "True" : "False", shape);
  return std::string("\x93NUMPY\1\0\x76\0", 10) + fmt::format("{:117}\n", header) + data;
}

/// Gzipped files that are joined unpack as one, so a huge one is quick to make from parts.
inline std::string gzipped(std::string_view bytes) {
  const Folder folder;
  gzFile file = gzopen((folder / "x.gz").c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  gzclose(file);
  std::ifstream packed(folder / "x.gz", std::ios::binary);
  return {std::istreambuf_iterator<char>(packed), {}};
}

inline std::string repeated(std::string_view part, std::size_t count) {
  std::string whole;
  for (std::size_t i = 0; i < count; ++i) whole += part;
  return whole;
}

}  // namespace matchstick::test

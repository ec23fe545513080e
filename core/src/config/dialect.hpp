#pragma once

#include <matchstick/kernels/scalar.hpp>
#include <optional>
#include <string>
#include <vector>

namespace matchstick::detail {

/// How a text file is laid out. What is absent is found out from the file.
struct Dialect {
  static constexpr Index last_row = -1;

  std::optional<bool> header;
  std::optional<char> delimiter;  ///< a space stands for any run of spaces and tabs
  std::optional<char> decimal;
  std::string encoding = "utf-8";
  Index skipped_at_top = 0;
  std::vector<Index> skipped_lines;  ///< from 1, or `last_row`
  std::optional<std::vector<std::string>> missing;
};

}  // namespace matchstick::detail

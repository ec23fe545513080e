#pragma once

// Runs an exported header on the file NAME.rows, whose cells are parted by 0x1f, and whose rows end
// in 0x1e. It writes the outputs' names in that form, and then the values. It calls no allocator,
// so that the test can look for one in the program.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>

inline std::string_view take_until(std::string_view& text, char end) {
  const std::string_view part = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

inline std::string_view cell_of(std::string_view name, std::string_view header,
                                std::string_view row) {
  while (!header.empty()) {
    const std::string_view cell = take_until(row, '\x1f');
    if (take_until(header, '\x1f') == name) return cell;
  }
  std::abort();
}

template <const auto& numeric_names, const auto& categorical_names, const auto& output_names,
          class Predict>
void run_header(const char* rows_name, const char* out_name, Predict predict) {
  static char bytes[1 << 16];
  std::FILE* file = std::fopen(rows_name, "rb");
  std::string_view rows(bytes, std::fread(bytes, 1, sizeof bytes - 1, file));
  file = std::freopen(out_name, "wb", file);
  for (const std::string_view name : output_names) {
    std::fprintf(file, "%.*s\x1f", static_cast<int>(name.size()), name.data());
  }
  std::fputc('\x1e', file);
  for (const std::string_view header = take_until(rows, '\x1e'); !rows.empty();) {
    const std::string_view row = take_until(rows, '\x1e');
    double numeric[std::max<std::size_t>(numeric_names.size(), 1)];
    std::string_view categorical[std::max<std::size_t>(categorical_names.size(), 1)];
    double* number = numeric;
    for (const std::string_view name : numeric_names) {
      const std::string_view cell = cell_of(name, header, row);
      *number++ = cell.empty() ? std::nan("") : std::strtod(cell.data(), nullptr);
    }
    std::string_view* text = categorical;
    for (const std::string_view name : categorical_names) *text++ = cell_of(name, header, row);
    const auto print = [&](const auto& values) {
      for (const double value : values) std::fprintf(file, "%.17g ", value);
    };
    if constexpr (categorical_names.empty()) {
      print(predict(numeric));
    } else if constexpr (numeric_names.empty()) {
      print(predict(categorical));
    } else {
      print(predict(numeric, categorical));
    }
  }
  std::fclose(file);
}

/// Writes NAME.labels, from the probabilities in NAME.out.
template <std::size_t Outputs, std::size_t Labels>
void write_labels(const char* out_name, const char* labels_name,
                  std::array<int, Labels> (*labels_of)(const std::array<double, Outputs>&)) {
  std::FILE* in = std::fopen(out_name, "rb");
  std::FILE* out = std::fopen(labels_name, "wb");
  while (std::fgetc(in) != '\x1e') continue;
  std::array<double, Outputs> row{};
  for (std::size_t i = 0; std::fscanf(in, "%lf", &row[i % Outputs]) == 1; ++i) {
    if ((i + 1) % Outputs != 0) continue;
    for (const int label : labels_of(row)) std::fprintf(out, "%d ", label);
  }
  std::fclose(in);
  std::fclose(out);
}

#define RUN_HEADER(name)                                                             \
  run_header<matchstick_##name::numeric_names, matchstick_##name::categorical_names, \
             matchstick_##name::output_names>(                                       \
      #name ".rows", #name ".out",                                                   \
      [](const auto&... inputs) { return matchstick_##name::predict(inputs...); })

#include "core/src/table/arrays.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <map>

#include "core/src/support/files.hpp"

namespace matchstick::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

/// What a header says of the bytes that follow it.
struct ArrayLayout {
  std::string_view type;  ///< in NumPy's terms, such as "f4"
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<Index> shape;
};

template <class T>
T load(std::string_view bytes, Index offset, bool big_endian) {
  std::array<char, sizeof(T)> raw{};
  if (offset + std::ssize(raw) > std::ssize(bytes)) reject("the header is cut short");
  std::copy_n(bytes.data() + offset, raw.size(), raw.data());
  if (big_endian) std::ranges::reverse(raw);
  return std::bit_cast<T>(raw);
}

/// Where each column of a row starts, in elements, if the first index runs fastest.
std::vector<Index> fortran_offsets(const std::vector<Index>& shape) {
  std::vector<Index> offsets{0};
  Index stride = shape[0];
  for (const Index extent : std::span(shape).subspan(1)) {
    std::vector<Index> longer;
    for (const Index offset : offsets) {
      for (Index i = 0; i < extent; ++i) longer.push_back(offset + i * stride);
    }
    offsets = std::move(longer);
    stride *= extent;
  }
  return offsets;
}

template <class Stored, class Kept>
Table read_as(Bytes& file, std::size_t start, const ArrayLayout& layout) {
  const std::string_view bytes = file.view().substr(start);
  if (layout.shape.empty()) reject("holds a single value, not rows");
  double needed = sizeof(Stored);
  for (const Index extent : layout.shape) needed *= static_cast<double>(extent);
  if (needed == 0) reject("is empty: its shape is ({})", fmt::join(layout.shape, ", "));
  if (needed != static_cast<double>(bytes.size())) {
    reject("its shape ({}) needs {:.0f} bytes of data, but there are {}",
           fmt::join(layout.shape, ", "), needed, bytes.size());
  }
  constexpr Index size = sizeof(Stored);
  const Index count = std::ssize(bytes) / size;
  const Index rows = layout.shape[0];
  const Index columns = count / rows;
  if (columns > max_values_in_a_row) {
    reject("has {} values in a row, but the limit is {}", columns, max_values_in_a_row);
  }

  if (std::is_same_v<Stored, Kept> && !layout.fortran_order && start % size == 0 &&
      (size == 1 || !layout.big_endian)) {
    auto* const values = reinterpret_cast<Kept*>(file.data() + start);
    return {
        "",     false,  rows, numbered_fields(columns), std::make_shared<Bytes>(std::move(file)),
        values, columns};
  }
  Table table = blank_table<Kept>(rows, columns);
  const auto offsets = layout.fortran_order ? fortran_offsets(layout.shape) : all_rows(columns);
  const Index row_stride = layout.fortran_order ? 1 : columns;
  Kept* next = std::get<Kept*>(table.values);
  for (Index row = 0; row < rows; ++row) {
    for (const Index offset : offsets) {
      const Index position = (row * row_stride + offset) * size;
      *next++ = static_cast<Kept>(load<Stored>(bytes, position, layout.big_endian));
    }
  }
  file.check_unchanged();
  return table;
}

/// Reads the data that begins at `start`. The table may take over the file's memory.
Table read_array(Bytes& file, std::size_t start, const ArrayLayout& layout) {
  static const std::map<std::string_view, Table (*)(Bytes&, std::size_t, const ArrayLayout&)>
      readers{{"b1", read_as<std::uint8_t, float>},  {"u1", read_as<std::uint8_t, std::uint8_t>},
              {"i1", read_as<std::int8_t, float>},   {"u2", read_as<std::uint16_t, float>},
              {"i2", read_as<std::int16_t, float>},  {"u4", read_as<std::uint32_t, double>},
              {"i4", read_as<std::int32_t, double>}, {"u8", read_as<std::uint64_t, double>},
              {"i8", read_as<std::int64_t, double>}, {"f4", read_as<float, float>},
              {"f2", read_as<Float16, float>},       {"f8", read_as<double, double>}};
  const auto reader = readers.find(layout.type);
  if (reader == readers.end()) {
    reject(R"(holds the type "{}"; save it as bool, integers, float16, float32 or float64)",
           layout.type.starts_with('O') ? "object" : layout.type);
  }
  return reader->second(file, start, layout);
}

template <class Parse>
Table named_table(std::string source, const Parse& parse) {
  Table table = with_context(source, parse);
  table.source = std::move(source);
  table.check_finite();
  table.storage->check_unchanged();
  return table;
}

/// The text that follows a key in an NPY header, which is a Python dict.
std::string_view npy_value(std::string_view header, std::string_view key) {
  const std::size_t start = header.find_first_not_of(' ', header.find(':', header.find(key)) + 1);
  if (header.find(key) == std::string_view::npos || start == std::string_view::npos) {
    reject("the NPY header has no {}", key);
  }
  return header.substr(start);
}

ArrayLayout npy_layout(std::string_view header) {
  ArrayLayout layout;
  const std::string_view type = npy_value(header, "descr");
  if (type.size() < 4 || (type[0] != '\'' && type[0] != '"')) {
    reject("holds records; save it as a plain array of numbers");
  }
  layout.big_endian = type[1] == '>';
  layout.type = type.substr(2, type.find(type[0], 2) - 2);
  layout.fortran_order = npy_value(header, "fortran_order").starts_with("True");

  std::string_view shape = npy_value(header, "shape");
  shape = shape.substr(0, shape.find(')'));
  while (shape.find_first_not_of("(, L") != std::string_view::npos) {
    shape.remove_prefix(shape.find_first_not_of("(, L"));
    Index extent = -1;
    const char* end = std::from_chars(shape.data(), shape.data() + shape.size(), extent).ptr;
    if (extent < 0) reject("the NPY header has a faulty shape");
    layout.shape.push_back(extent);
    shape.remove_prefix(end - shape.data());
  }
  return layout;
}

const std::map<char, std::string_view>& idx_types() {
  static const std::map<char, std::string_view> types{{0x08, "u1"}, {0x09, "i1"}, {0x0b, "i2"},
                                                      {0x0c, "i4"}, {0x0d, "f4"}, {0x0e, "f8"}};
  return types;
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with("\x93NUMPY"); }

Table parse_npy(Bytes file, std::string source) {
  const std::string_view bytes = file.view();
  return named_table(std::move(source), [&] {
    const int version = load<std::uint8_t>(bytes, 6, false);
    if (version < 1 || version > 3) reject("is NPY version {}, which is unknown", version);
    const std::size_t start = version == 1 ? 10 : 12;
    const std::size_t length =
        version == 1 ? load<std::uint16_t>(bytes, 8, false) : load<std::uint32_t>(bytes, 8, false);
    if (start + length > bytes.size()) reject("the header is cut short");
    return read_array(file, start + length, npy_layout(bytes.substr(start, length)));
  });
}

bool is_idx(std::string_view bytes) {
  return bytes.size() >= 4 && bytes[0] == 0 && bytes[1] == 0 && idx_types().contains(bytes[2]);
}

Table parse_idx(Bytes file, std::string source) {
  const std::string_view bytes = file.view();
  return named_table(std::move(source), [&] {
    ArrayLayout layout{.type = idx_types().at(bytes[2]), .big_endian = true};
    const Index rank = load<std::uint8_t>(bytes, 3, true);
    for (Index i = 0; i < rank; ++i) {
      layout.shape.push_back(load<std::uint32_t>(bytes, 4 + 4 * i, true));
    }
    return read_array(file, 4 + 4 * rank, layout);
  });
}

}  // namespace matchstick::detail

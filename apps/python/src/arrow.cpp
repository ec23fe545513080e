#include "apps/python/src/arrow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>

#include "kernels/internal/errors.hpp"

// Arrow's specification fixes these three structures, for every program to declare for itself.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

namespace matchstick::python {
namespace {

using detail::FrameColumn;
using detail::TextCells;
using Type = FrameColumn::Type;

template <class Structure>
struct Owned : Structure {
  Owned() : Structure{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

/// One place in an array.
struct Slot {
  const ArrowArray& array;
  Index index;  ///< It counts from the start of the buffers, so it includes the array's offset.

  template <class T>
  T value(Index ahead = 0) const {
    T value;
    std::memcpy(&value, bytes(1) + (index + ahead) * sizeof(T), sizeof(T));
    return value;
  }
  const char* bytes(Index buffer) const { return static_cast<const char*>(array.buffers[buffer]); }
  bool bit(Index buffer) const { return ((bytes(buffer)[index / 8] >> (index % 8)) & 1) != 0; }
  bool is_null() const { return array.n_buffers == 0 || (array.buffers[0] != nullptr && !bit(0)); }
};

/// How to read the values of one Arrow type. Integers can be read in both ways.
struct Decoder {
  Type type = Type::other;
  std::function<double(Slot)> number;
  std::function<void(Slot, TextCells&)> text;
};

template <class T>
Decoder integers() {
  return {Type::number, [](Slot slot) { return static_cast<double>(slot.value<T>()); },
          [](Slot slot, TextCells& cells) { cells.add(fmt::to_string(+slot.value<T>())); }};
}

template <class Offset>
void add_string(Slot slot, TextCells& cells) {
  cells.add({slot.bytes(2) + slot.value<Offset>(), slot.bytes(2) + slot.value<Offset>(1)});
}

/// A view has a size, and then either up to 12 bytes or their place in another buffer.
void add_string_view(Slot slot, TextCells& cells) {
  const auto [size, prefix, buffer, offset] = slot.value<std::array<std::int32_t, 4>>();
  const char* const start =
      size <= 12 ? slot.bytes(1) + 16 * slot.index + 4 : slot.bytes(2 + buffer) + offset;
  cells.add({start, start + size});
}

double half_float(Slot slot) {
  const auto bits = slot.value<std::uint16_t>();
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
  return detail::as_written(static_cast<float>(bits >> 15 != 0 ? -size : size));
}

/// Decimals are read as text, since they may have more digits than a float64.
Decoder decimals(const char* format) {
  int scale = 0;
  int bits = 128;
  if (std::sscanf(format, "d:%*d,%d,%d", &scale, &bits) < 1 || bits > 128) return {};  // NOLINT
  return {Type::text, {}, [=](Slot slot, TextCells& cells) {
            const __int128_t whole = bits == 32   ? slot.value<std::int32_t>()
                                     : bits == 64 ? slot.value<std::int64_t>()
                                                  : slot.value<__int128_t>();
            std::string text = fmt::format("{:+0{}}", whole, std::max(scale, 0) + 2);
            scale > 0 ? text.insert(text.size() - scale, ".") : text.append(-scale, '0');
            cells.add(std::string_view(text).substr(whole < 0 ? 0 : 1));
          }};
}

/// Dates, times and durations. The format's third letter is the unit.
Decoder moments(std::string_view format) {
  if (format == "tdD") return {Type::date, integers<std::int32_t>().number};
  const char kind = format[1];
  const char unit = format[2];
  if (kind == 'i') return {};
  const Index per_second = unit == 's'   ? 1
                           : unit == 'm' ? 1'000
                           : unit == 'u' ? 1'000'000
                                         : 1'000'000'000;
  const bool is_narrow = kind == 't' && per_second <= 1'000;
  return {kind == 'D'   ? Type::number
          : kind == 't' ? Type::time_of_day
                        : Type::date,
          [=](Slot slot) {
            const Index ticks = is_narrow ? slot.value<std::int32_t>() : slot.value<std::int64_t>();
            return kind == 'D' ? static_cast<double>(ticks) / static_cast<double>(per_second)
                               : detail::days_of(ticks, per_second);
          }};
}

Decoder decoder_for(const ArrowSchema& schema) {
  const std::string_view format = schema.format;
  if (format == "vu") return {Type::text, {}, add_string_view};
  switch (format[0]) {
    case 'c':
      return integers<std::int8_t>();
    case 'C':
      return integers<std::uint8_t>();
    case 's':
      return integers<std::int16_t>();
    case 'S':
      return integers<std::uint16_t>();
    case 'i':
      return integers<std::int32_t>();
    case 'I':
      return integers<std::uint32_t>();
    case 'l':
      return integers<std::int64_t>();
    case 'L':
      return integers<std::uint64_t>();
    case 'n':
      return {Type::number, [](Slot) { return NAN; }};
    case 'e':
      return {Type::number, half_float};
    case 'f':
      return {Type::number, [](Slot slot) { return detail::as_written(slot.value<float>()); }};
    case 'g':
      return {Type::number, [](Slot slot) { return slot.value<double>(); }};
    case 'b':
      return {Type::text, {}, [](Slot slot, TextCells& cells) {
                cells.add(slot.bit(1) ? "True" : "False");
              }};
    case 'u':
      return {Type::text, {}, add_string<std::int32_t>};
    case 'U':
      return {Type::text, {}, add_string<std::int64_t>};
    case 'd':
      return decimals(schema.format);
    case 't':
      return moments(format);
    default:
      return {};
  }
}

/// Reads child `field` of each batch, or the batches themselves if it is -1.
FrameColumn read_column(const ArrowSchema& schema, const std::deque<Owned<ArrowArray>>& batches,
                        Index field) {
  const bool has_dictionary = schema.dictionary != nullptr;
  const Decoder decoder = decoder_for(has_dictionary ? *schema.dictionary : schema);
  const Decoder keys = decoder_for(schema);
  // `take` gets each row's value, or a null pointer for a gap.
  const auto for_each_row = [&](const std::function<void(const Slot*)>& take) {
    for (const ArrowArray& batch : batches) {
      const ArrowArray& array = field < 0 ? batch : *batch.children[field];
      for (Index row = batch.offset; row < batch.offset + batch.length; ++row) {
        const Slot slot{array, field < 0 ? row : row + array.offset};
        if (decoder.type == Type::other || Slot{batch, row}.is_null() || slot.is_null()) {
          take(nullptr);
        } else if (has_dictionary) {
          const Slot value{*array.dictionary,
                           array.dictionary->offset + static_cast<Index>(keys.number(slot))};
          take(value.is_null() ? nullptr : &value);
        } else {
          take(&slot);
        }
      }
    }
  };

  FrameColumn column{schema.name != nullptr ? schema.name : "", decoder.type, has_dictionary};
  if (decoder.type != Type::text) {
    std::vector<double> values;
    for_each_row([&](const Slot* slot) { values.push_back(slot ? decoder.number(*slot) : NAN); });
    // Integers that a float64 would round are read as text, so that such ids stay distinct.
    const auto is_rounded = [](double value) { return std::abs(value) >= 0x1p53; };
    if (!decoder.text || std::ranges::none_of(values, is_rounded)) {
      column.hold(std::move(values));
      return column;
    }
  }
  column.type = Type::text;
  column.is_printed = (has_dictionary ? *schema.dictionary : schema).format[0] == 'd';
  for_each_row(
      [&](const Slot* slot) { slot ? decoder.text(*slot, column.texts) : column.texts.add(""); });
  return column;
}

}  // namespace

std::vector<FrameColumn> read_arrow(ArrowArrayStream& stream) {
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* const message = stream.get_last_error(&stream);
    detail::reject("the Arrow stream failed: {}", message ? message : std::strerror(status));
  };
  if (stream.release == nullptr) detail::reject("the Arrow stream has already been read");
  Owned<ArrowSchema> schema;
  check(stream.get_schema(&stream, &schema));
  std::deque<Owned<ArrowArray>> batches;
  do {
    check(stream.get_next(&stream, &batches.emplace_back()));
  } while (batches.back().release != nullptr);
  batches.pop_back();

  if (std::string_view(schema.format) != "+s") return {read_column(schema, batches, -1)};
  std::vector<FrameColumn> columns;
  columns.reserve(schema.n_children);
  for (Index i = 0; i < schema.n_children; ++i)
    columns.push_back(read_column(*schema.children[i], batches, i));
  return columns;
}

}  // namespace matchstick::python

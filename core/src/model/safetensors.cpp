#include "core/src/model/safetensors.hpp"

#include <cstring>
#include <utility>

#include "core/src/config/json.hpp"
#include "core/src/support/files.hpp"

namespace matchstick::detail {
namespace {

template <class T>
std::vector<float> values_in(std::string_view bytes) {
  std::vector<float> values(bytes.size() / sizeof(T));
  for (std::size_t i = 0; i < values.size(); ++i) {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes.data() + i * sizeof(T), sizeof(T));
    values[i] = static_cast<float>(value);
  }
  return values;
}

std::vector<Index> sizes_in(const JsonNode& list) {
  std::vector<Index> sizes;
  for (const JsonNode& item : list.items()) {
    sizes.push_back(std::get<Index>(item.as({.fallback = 0, .minimum = 0})));
  }
  return sizes;
}

/// `unclaimed` counts down the bytes of `data`, so that a small file can't fill a large memory.
Tensor read_tensor(const JsonNode& entry, std::string_view data, Index& unclaimed) {
  Tensor tensor{sizes_in(entry.at("shape"))};
  const std::vector<Index> range = sizes_in(entry.at("data_offsets"));
  if (range.size() != 2 || range[0] > range[1] || range[1] > std::ssize(data)) {
    reject(R"(the tensor "{}" lies outside the file, which may be cut short)", entry.path());
  }
  const std::string_view bytes = data.substr(range[0], range[1] - range[0]);
  unclaimed -= std::ssize(bytes);
  if (unclaimed < 0) reject(R"(the tensors up to "{}" overlap)", entry.path());
  const std::string type = entry.at("dtype").text();
  if (type != "F32" && type != "F64" && type != "BF16") {
    reject(R"(the tensor "{}" is {}; save it as F32, F64 or BF16)", entry.path(), type);
  }
  double needed = type == "F32" ? 4 : type == "F64" ? 8 : 2;
  for (const Index size : tensor.dimensions) needed *= static_cast<double>(size);
  if (needed != static_cast<double>(bytes.size())) {
    reject(R"(the tensor "{}" has {} bytes, but its shape needs {:.0f})", entry.path(),
           bytes.size(), needed);
  }
  tensor.values = type == "F32"   ? values_in<float>(bytes)
                  : type == "F64" ? values_in<double>(bytes)
                                  : values_in<BFloat16>(bytes);
  return tensor;
}

}  // namespace

Safetensors parse_safetensors(std::string_view bytes) {
  std::uint64_t length = 0;
  if (bytes.size() <= sizeof length || bytes[sizeof length] != '{') {
    reject("is not a safetensors file");
  }
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  if (length > bytes.size()) reject("is cut short within its header");

  const Json header = parse_json(bytes.substr(0, length));
  const std::string_view data = bytes.substr(length);
  Index unclaimed = std::ssize(data);
  Safetensors file;
  for (const auto& [name, value] : header.items()) {
    const JsonNode entry(value, name);
    if (name != "__metadata__") {
      file.tensors[name] = read_tensor(entry, data, unclaimed);
      continue;
    }
    for (const auto& member : value.items()) {
      file.metadata[member.key()] = entry.at(member.key()).text();
    }
  }
  return file;
}

std::string safetensors_bytes(const Safetensors& file) {
  Json header{{"__metadata__", file.metadata}};
  std::size_t size = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const std::size_t start = std::exchange(size, size + tensor.values.size() * sizeof(float));
    header[name] = {
        {"dtype", "F32"}, {"shape", tensor.dimensions}, {"data_offsets", {start, size}}};
  }
  std::string text = header.dump();
  text.append((8 - text.size() % 8) % 8, ' ');  // so that a reader can map the tensors in place
  const std::uint64_t length = text.size();
  text.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
  text.reserve(text.size() + size);
  for (const auto& [name, tensor] : file.tensors) {
    text.append(reinterpret_cast<const char*>(tensor.values.data()),
                tensor.values.size() * sizeof(float));
  }
  return text;
}

}  // namespace matchstick::detail

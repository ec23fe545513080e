#include "core/src/model/safetensors.hpp"

#include <cstring>
#include <map>
#include <utility>

#include "core/src/config/json.hpp"
#include "core/src/support/files.hpp"
#include "core/src/support/text.hpp"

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

/// The end of each tensor's bytes, by their start.
using TensorRanges = std::map<Index, Index>;

/// Tensors may not share bytes, so that a small file can't fill a large memory.
Tensor read_tensor(const JsonNode& entry, std::string_view data, TensorRanges& taken) {
  static const std::map<std::string, std::pair<int, decltype(&values_in<float>)>> types{
      {"F16", {2, values_in<Float16>}},
      {"BF16", {2, values_in<BFloat16>}},
      {"F32", {4, values_in<float>}},
      {"F64", {8, values_in<double>}}};
  Tensor tensor{sizes_in(entry.at("shape"))};
  const std::vector<Index> range = sizes_in(entry.at("data_offsets"));
  if (range.size() != 2 || range[0] > range[1] || range[1] > std::ssize(data)) {
    reject(R"(the tensor "{}" lies outside the file, which may be cut short)", entry.path());
  }
  const std::string_view bytes = data.substr(range[0], range[1] - range[0]);
  if (!bytes.empty()) {
    const auto after = taken.lower_bound(range[1]);
    if (after != taken.begin() && std::prev(after)->second > range[0]) {
      reject(R"(the tensors up to "{}" overlap)", entry.path());
    }
    taken[range[0]] = range[1];
  }
  const std::string type = entry.at("dtype").text();
  if (!types.contains(type)) {
    reject(R"(the tensor "{}" is {}; save it as F32, F64, F16 or BF16)", entry.path(), type);
  }
  const auto [element_size, convert] = types.at(type);
  double needed = element_size;
  for (const Index size : tensor.dimensions) needed *= static_cast<double>(size);
  if (needed != static_cast<double>(bytes.size())) {
    reject(R"(the tensor "{}" has {} bytes, but its shape needs {:.0f})", entry.path(),
           bytes.size(), needed);
  }
  tensor.values = convert(bytes);
  return tensor;
}

}  // namespace

NamedTensors take_prefixed(NamedTensors& all, const std::string& prefix) {
  NamedTensors set;
  for (auto at = all.lower_bound(prefix); at != all.end() && at->first.starts_with(prefix);) {
    set[at->first.substr(prefix.size())] = std::move(at->second);
    at = all.erase(at);
  }
  return set;
}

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
  TensorRanges taken;
  Safetensors file;
  for (const auto& [name, value] : header.items()) {
    const JsonNode entry(value, name);
    if (name != "__metadata__") {
      file.tensors[name] = read_tensor(entry, data, taken);
      continue;
    }
    for (const auto& member : value.items()) {
      file.metadata[member.key()] = entry.at(member.key()).text();
    }
  }
  Index spare = std::ssize(data);
  for (const auto& [start, end] : taken) spare -= end - start;
  if (spare > 0) reject("has {} that no tensor owns, so it may be damaged", counted(spare, "byte"));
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

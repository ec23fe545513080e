#include "core/src/model/sealed_file.hpp"

#include <zlib.h>

#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// The version that is written. Version 1 is still read.
constexpr std::string_view format_version = "2";

std::string metadata_value(const Safetensors& file, const std::string& key) {
  const auto entry = file.metadata.find(key);
  return entry == file.metadata.end() ? "" : entry->second;
}

/// The checksum covers the contents and not the bytes, so another program may lay them out anew.
std::string checksum_of(const Safetensors& file) {
  uLong sum = 0;
  const auto add = [&](const auto& items) {
    const auto bytes = std::as_bytes(std::span(items));
    if (!bytes.empty())
      sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  for (const auto& [key, value] : file.metadata) {
    if (key != "checksum") add(fmt::format("{}\n{}\n", key, value));
  }
  for (const auto& [name, tensor] : file.tensors) {
    add(fmt::format("{}\n{}\n", name, fmt::join(tensor.dimensions, ",")));
    add(tensor.values);
  }
  return fmt::format("{:08x}", sum);
}

}  // namespace

std::string sealed_bytes(Safetensors file, std::string_view format) {
  file.metadata["format"] = format;
  file.metadata["format_version"] = format_version;
  file.metadata["checksum"] = checksum_of(file);
  return safetensors_bytes(file);
}

bool is_sealed(const Safetensors& file) {
  return metadata_value(file, "format").starts_with(model_format) ||
         (file.metadata.contains("format_version") && file.metadata.contains("checksum"));
}

void check_seal(const Safetensors& file, std::string_view format) {
  if (!is_sealed(file)) reject("was not written by Matchstick");
  if (const std::string version = metadata_value(file, "format_version");
      version != "1" && version != format_version) {
    reject(
        R"(has the format version "{}", but this Matchstick reads only up to version {}; upgrade it)",
        version, format_version);
  }
  if (metadata_value(file, "checksum") != checksum_of(file)) {
    reject("is corrupted: its checksum doesn't match its contents");
  }
  if (metadata_value(file, "format") != format) {
    const auto kind_of = [](std::string_view name) {
      return name == model_format        ? "model"
             : name == checkpoint_format ? "checkpoint"
                                         : "trainer's state";
    };
    reject("is a {}, not a {}", kind_of(metadata_value(file, "format")), kind_of(format));
  }
}

}  // namespace matchstick::detail

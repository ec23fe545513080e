#include "core/internal/export.hpp"
#include "core/src/export/formats.hpp"
#include "core/src/model/output_checks.hpp"
#include "core/src/support/output_file.hpp"
#include "core/src/table/cells.hpp"

namespace matchstick::detail {

std::vector<std::string> export_model(const std::filesystem::path& model_path,
                                      const std::filesystem::path& file) {
  const bool onnx = file.extension() == ".onnx";
  if (!onnx && file.extension() != ".hpp") {
    reject("--output: {} must end in .onnx or .hpp", file.string());
  }
  check_output_file(file, {model_path});
  const Trace traced =
      trace(load_model(model_path), onnx ? Precision::narrowest : Precision::float64);
  write_file(file, onnx ? onnx_bytes(traced) : header_text(traced, file.stem().string()));

  std::vector<std::string> notes;
  const auto list = [&](std::string_view title, ValueType type,
                        const std::vector<std::string>& names) {
    constexpr std::array type_names{"float32", "float64", "index", "flag", "text"};
    if (names.empty()) return;
    notes.push_back(
        fmt::format("{} ({}): {}", title, type_names[static_cast<int>(type)], brief_list(names)));
  };
  list("numeric", traced.number_type, names_of(traced.numeric));
  list("categorical", ValueType::text, names_of(traced.categorical));
  list("outputs", traced.result->type, traced.output_names);
  return notes;
}

}  // namespace matchstick::detail

#include "core/internal/export.hpp"
#include "core/internal/frame_prediction.hpp"
#include "core/src/export/formats.hpp"
#include "core/src/model/output_checks.hpp"
#include "core/src/support/output_file.hpp"
#include "core/src/table/cells.hpp"

namespace matchstick::detail {
namespace {

void check_extension(const std::filesystem::path& file) {
  if (file.extension() == ".onnx" || file.extension() == ".hpp") return;
  reject("--output: {} must end in .onnx or .hpp", file.string());
}

std::vector<std::string> write_export(const ModelData& model, const std::filesystem::path& file) {
  const bool onnx = file.extension() == ".onnx";
  check_output_file(file, {});
  const Trace traced = trace(model, onnx ? NumberTypes::narrowest : NumberTypes::float64);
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
  if (traced.labels)
    notes.push_back(fmt::format("labels: by the threshold {:.4g}", *traced.threshold));
  return notes;
}

}  // namespace

std::vector<std::string> export_model(const std::filesystem::path& model_path,
                                      const std::filesystem::path& file) {
  check_extension(file);
  check_not_an_input(file, {model_path});
  return write_export(load_model(model_path), file);
}

std::vector<std::string> export_model(const Model& model, const std::filesystem::path& file) {
  check_extension(file);
  return write_export(parse_model(bytes_of(model)), file);
}

}  // namespace matchstick::detail

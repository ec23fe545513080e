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
  const ModelData model = load_model(model_path);
  const ValueType scalar = onnx ? ValueType::float32 : ValueType::float64;
  const Trace traced = trace(model, scalar);
  write_file(file, onnx ? onnx_bytes(traced) : header_text(traced, file.stem().string()));

  std::vector<std::string> notes;
  const auto list = [&](std::string_view title, const std::vector<std::string>& names) {
    if (!names.empty()) notes.push_back(fmt::format("{}: {}", title, brief_list(names)));
  };
  list("numeric", names_of(traced.numeric));
  list("categorical", names_of(traced.categorical));
  list("outputs", traced.output_names);
  for (const std::string& warning : export_warnings(model.preprocessor, scalar))
    notes.push_back(warning);
  return notes;
}

}  // namespace matchstick::detail

#include "apps/cli/commands.hpp"
#include "apps/cli/output.hpp"
#include "core/src/export/formats.hpp"
#include "core/src/support/output_file.hpp"
#include "core/src/table/cells.hpp"

namespace matchstick::cli {

int export_model(const Arguments& arguments) {
  const std::filesystem::path file = arguments.output;
  const bool onnx = file.extension() == ".onnx";
  if (!onnx && file.extension() != ".hpp") {
    detail::reject("--output: {} must end in .onnx or .hpp", arguments.output);
  }
  if (std::error_code absent; std::filesystem::equivalent(file, arguments.model, absent)) {
    detail::reject("--output: {} is the model, and would be lost", arguments.output);
  }
  const detail::ModelData model = detail::load_model(arguments.model);
  const detail::ValueType scalar = onnx ? detail::ValueType::float32 : detail::ValueType::float64;
  const detail::Trace trace = detail::trace(model, scalar);
  detail::write_file(file, onnx ? onnx_bytes(trace) : header_text(trace, file.stem().string()));

  const auto list = [](std::string_view title, const std::vector<std::string>& names) {
    if (!names.empty()) tell(fmt::format("{}: {}\n", title, detail::brief_list(names)));
  };
  list("numeric", names_of(trace.numeric));
  list("categorical", names_of(trace.categorical));
  list("outputs", trace.output_names);
  tell_lines(export_warnings(model.preprocessor, scalar));
  return 0;
}

}  // namespace matchstick::cli

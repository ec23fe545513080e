#include "core/src/model/safetensors.hpp"

#include "core/src/model/model_file.hpp"
#include "core/src/preprocess/preprocessor_json.hpp"
#include "core/src/preprocess/targets.hpp"
#include "layers/internal/losses.hpp"
#include "tests/fuzz/target.hpp"

using namespace matchstick;
using namespace matchstick::detail;

/// Reads what a model's metadata holds, and puts a row through its preprocessor.
static Architecture read_description(const Json& description) {
  const JsonNode root(description, "");
  const Preprocessor preprocessor = read_preprocessor(root.at("preprocessing"), root.at("labels"));
  const Spec loss = root.at("loss").spec("a loss", loss_catalog());
  Architecture architecture = make_architecture(
      read_layers(root.at("layers")), loss, preprocessor.width(), output_width(preprocessor, loss));

  Table row = blank_table<double>(1, std::ssize(preprocessor.inputs));
  for (Field& field : row.fields) {
    field.kind = preprocessor.inputs[field.slot].kind;
    field.texts = {"a"};
    std::get<double*>(row.values)[field.slot] = 0;
  }
  preprocessor.encode_inputs(row, all_rows(1), Threads{1});
  return architecture;
}

/// Few changes to a model file would get past its header's length, its quoting and its checksum.
/// So this leaves out the checksum, and also takes the metadata alone, as plain JSON.
static void read_model(std::string_view bytes) {
  if (bytes.starts_with("{\"")) {
    read_description(parse_json(bytes));
    return;
  }
  Safetensors file = parse_safetensors(bytes);
  Json description;
  for (const char* key : {"layers", "loss", "preprocessing", "labels"}) {
    description[key] = parse_json(file.metadata[key]);
  }
  read_description(description).graph.check_tensors(file.tensors);
}

FUZZ_TARGET(read_model)

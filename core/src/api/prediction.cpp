#include "core/internal/prediction.hpp"

#include <algorithm>
#include <utility>

#include "core/src/api/prediction_writer.hpp"
#include "core/src/api/reading_settings.hpp"
#include "core/src/model/output_checks.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/model/summary_json.hpp"
#include "core/src/preprocess/input_warnings.hpp"
#include "core/src/preprocess/matching.hpp"

namespace matchstick::detail {

void predict_file(const ModelAndData& input, const PredictionOutput& output,
                  const NoteCallback& note) {
  check_output_file(output.file.empty() ? "/dev/stdout" : output.file, {input.data, input.model});
  PredictionWriter writer(output);
  Predictor predictor(load_model(input.model), input.device);
  const Preprocessor& preprocessor = predictor.model().preprocessor;
  const DataSettings data = reading_settings(input.data, {}, input.changes);
  TableReader reader = open_for(*data.train, preprocessor);
  if (const auto dialect = reader.dialect()) {
    note(fmt::format("{}: {}", reader.source(), describe(*dialect)));
  }
  reader.keep_empty_rows();
  std::vector<Request> requests = input_requests(reader, preprocessor);
  const Index inputs = std::ssize(requests);
  const std::vector<ColumnReference> keep(output.keep.begin(), output.keep.end());
  for (const Index position : positions_of(reader, keep, "--keep")) {
    requests.push_back({position, Reading::verbatim});
  }

  const Index widest = std::max(preprocessor.width(), std::ssize(predictor.output_names()));
  const Index block_rows = std::clamp<Index>((Index{1} << 22) / widest, 1, 1 << 14);
  InputWarnings warnings(preprocessor);
  Table table = reader.read(requests, block_rows);
  do {  // A table with no rows still gets its header.
    const Table features = table.slice_columns(0, inputs);
    writer.write(table.slice_columns(inputs, table.columns()), predictor.predict(features));
    warnings.add(features, all_rows(table.rows));
    table = reader.read(requests, block_rows);
  } while (table.rows > 0);
  writer.finish();

  for (const std::string& line : reader.notes()) note(line);
  for (const std::string& warning : warnings.notes()) note(warning);
  if (reader.empty_rows() > 0) {
    note(fmt::format("warning: {}: {} of only separators, predicted with every value missing",
                     reader.source(), counted(reader.empty_rows(), "row")));
  }
}

Scores evaluate_file(const ModelAndData& input, const NoteCallback& note) {
  DataSettings data = reading_settings(input.data, input.targets, input.changes, {"label_map"});
  ModelData model = load_model(input.model);
  for (const auto& [from, to] : data.label_map) model.preprocessor.label_map[from] = to;
  const Samples samples = read_samples(*data.train, model.preprocessor);
  std::vector<std::string> notes = samples.notes;
  Dataset dataset = encode_held_out(model.preprocessor, samples, {}, notes);
  for (const std::string& line : notes) note(line);
  return Predictor(std::move(model), input.device).score(std::move(dataset));
}

std::string to_json(const Scores& scores) { return scores_json(scores); }

}  // namespace matchstick::detail

#include "core/internal/prediction.hpp"

#include <algorithm>
#include <utility>

#include "core/src/api/model_inputs.hpp"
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
  std::optional<IntervalPredictor> interval_predictor;
  if (output.interval)
    interval_predictor.emplace(predictor.model().errors, preprocessor.task, *output.interval);
  ModelInputs file(input, preprocessor, note, output.keep);
  const Index inputs = std::ssize(preprocessor.inputs);
  const Index block_rows = predictor.rows_in_a_block();
  Table table = file.read(block_rows);
  do {  // A table with no rows still gets its header.
    const Table features = table.slice_columns(0, inputs);
    const Predictions predictions = predictor.predict(features);
    Intervals intervals;
    if (interval_predictor) {
      const Buffer encoded = preprocessor.encode_inputs(features, all_rows(table.rows), Threads{1});
      interval_predictor->append(intervals, predictions, encoded.view());
    }
    writer.write(table.slice_columns(inputs, table.columns()), predictions, intervals);
    file.inspect(table);
    table = file.read(block_rows);
  } while (table.rows > 0);
  writer.finish();
  file.tell_notes();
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

#include "apps/cli/commands.hpp"
#include "apps/cli/output.hpp"
#include "core/src/data/sources.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/training/run_folder.hpp"

namespace matchstick::cli {

int evaluate(const Arguments& arguments) {
  detail::Source source = arguments.source();
  detail::Predictor predictor(detail::load_model(arguments.model), arguments.chosen_device());
  const Scores scores = predictor.score(read_samples(source, predictor.model().preprocessor));
  print(arguments.json ? detail::scores_json(scores) : describe(arguments.data, scores));
  return 0;
}

}  // namespace matchstick::cli

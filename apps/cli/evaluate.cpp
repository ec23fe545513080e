#include "apps/cli/commands.hpp"
#include "apps/cli/output.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/model/summary_json.hpp"
#include "core/src/preprocess/input_warnings.hpp"
#include "core/src/preprocess/matching.hpp"

namespace matchstick::cli {

int evaluate(const Arguments& arguments) {
  detail::DataSettings data = arguments.data_settings({"label_map"});
  detail::ModelData model = detail::load_model(arguments.model);
  for (const auto& [from, to] : data.label_map) model.preprocessor.label_map[from] = to;
  std::vector<std::string> notes;
  detail::Dataset dataset =
      encode_held_out(model.preprocessor, read_samples(*data.train, model.preprocessor), {}, notes);
  tell_lines(notes);
  const Scores scores =
      detail::Predictor(std::move(model), arguments.chosen_device()).score(std::move(dataset));
  print(arguments.json ? detail::scores_json(scores)
                       : describe(arguments.data, scores) + describe_footer(scores));
  return 0;
}

}  // namespace matchstick::cli

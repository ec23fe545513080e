// A new key is one row here. If it is not in `optimizer`, `schedule` or `training`, the row names
// the field of `Settings` that holds it.

#include "core/src/config/key_types.hpp"

namespace matchstick::detail {
namespace {

using namespace key_types;
using enum OnResume;
using enum InSweep;

// clang-format off
std::vector<ConfigKey> make_key_table() {
  return {
      {"$schema", ignored_text(), may_change, refused,
       "The path of this schema, for editors. Matchstick ignores it."},

      // A resume may change where a file is and how it is written, since checksums guard its rows.
      {"data", block(), fixed, shares_data, "The files, and what to learn from them."},
      {"data.header", header(), may_change, shares_nothing,
       "Whether the first row has the columns' names."},
      {"data.delimiter", delimiter(), may_change, shares_nothing,
       R"(One character, "tab" or "space", which stands for any run of spaces and tabs.)"},
      {"data.decimal", decimal(), may_change, shares_nothing, "The decimal mark."},
      {"data.date_order", date_order(), may_change, shares_nothing,
       "The order of day, month and year in dates such as 01/02/2024."},
      {"data.encoding", encoding(), may_change, shares_nothing,
       "Any encoding that iconv --list names. The default is UTF-8, or else the model's."},
      {"data.skip_rows", skipped_rows(), may_change, shares_nothing,
       "A number of lines at the top, or a list of line numbers from 1, with -1 for the last row."},
      {"data.missing", missing_marks(), may_change, shares_nothing,
       "The marks of a missing value, in place of NA, NaN, null, ? and the like. An empty cell "
       "is always missing."},
      {"data.train", source(&DataSettings::train), may_move, shares_nothing,
       R"(A table, as a path or {"path": ...}, or two files, as {"inputs": ..., "targets": ...}.)"},
      {"data.validation", share_or_source(0.15), may_move, shares_nothing,
       "A share of train, a source like train, or 0 for none."},
      {"data.split", choice(&DataSettings::split, {"random", "ordered"}), fixed, shares_nothing,
       "How the validation share is chosen: stratified at random, or the last rows."},
      {"data.split_seed", seed(&DataSettings::split_seed), fixed, shares_nothing,
       "Seeds the random share, apart from training.seed."},
      {"data.group", column(&DataSettings::group), fixed, shares_nothing,
       "A column that is not an input. Rows that share its value stay on one side of every split."},
      {"data.test", source(&DataSettings::test), may_move, shares_nothing,
       "A source like train, which is scored once, at the end."},
      {"data.target", columns(&DataSettings::target), fixed, shares_nothing,
       "The column to predict: a name, an index from 0, or a list of them."},
      {"data.task", task(), fixed, shares_nothing,
       "auto decides from the targets, the loss and the last layer."},
      {"data.preprocess", choice(&DataSettings::preprocess, {"auto", "standard", "none"}),
       fixed, shares_nothing,
       "standard is plain standardising and one-hot. none leaves inputs and targets as they are."},
      {"data.rules", rules(), may_change, refused,
       "1 encodes the columns as Matchstick 1.0.0 did. Resuming one of its checkpoints sets this."},
      {"data.ignore", columns(&DataSettings::ignore), fixed, shares_nothing,
       "Columns to leave out, given like target."},
      {"data.categorical", columns(&DataSettings::categorical), fixed, shares_nothing,
       "Columns to read as categories, whatever they hold."},
      {"data.label_map", label_map(), fixed, shares_nothing,
       "Renames values of the targets in every file."},
      {"data.positive_class", label(&DataSettings::positive_class), fixed, shares_nothing,
       "The one of two classes that f1, auc and a shared output are for."},
      {"data.weight", column(&DataSettings::weight), fixed, shares_nothing,
       "A column of row weights, from 0 up."},
      {"data.class_weights", class_weights(), fixed, shares_nothing,
       R"("balanced", or weights by label, where other classes weigh 1.)"},

      {"model", block(), fixed, shares_data, "The network."},
      {"model.layers", layer_list(), fixed, shares_data,
       "The layers, in order. The last dense layer takes its units from the targets."},
      {"model.weights", file_path(&Settings::weights), fixed, shares_nothing,
       "A safetensors file to start from."},
      {"model.new_outputs", quiet_flag(&Settings::new_outputs, false), fixed, shares_nothing,
       "Starts from model.weights with a new last layer, for other targets or classes."},
      {"model.calibrate", quiet_flag(&Settings::calibrate, true), may_change, refused,
       "Whether to calibrate the probabilities on the validation rows, where that helps."},
      {"model.threshold", threshold(), may_change, shares_data,
       "The probability above which a label, or the second of two classes, is chosen. f1 takes "
       "the one with the best F1 on the validation rows."},

      {"loss", loss_spec(), fixed, shares_data,
       "What training makes smaller. Without it, the task and the last layer decide."},

      {"optimizer", optimizer_spec(), fixed, shares_data,
       "With a type, it starts from PyTorch's defaults. Without one, its keys change the "
       "recipe's AdamW."},
      {"optimizer.learning_rate", number(1e-3), fixed, shares_group,
       "The rate that the schedule scales."},
      {"optimizer.weight_decay", number(0), fixed, shares_group,
       "How strongly weights are pulled towards 0.", {"sgd", "adam"}},
      {"optimizer.weight_decay", number(0.01), fixed, shares_group,
       "How strongly weights are pulled towards 0, apart from the gradient.", {"adamw"}},
      {"optimizer.decay_biases", flag(true), fixed, shares_data,
       "Whether weight_decay applies to biases too."},
      {"optimizer.clip_value", optional_limit(), fixed, shares_data,
       "Limits each element of the gradient to this size. It is off unless set."},
      {"optimizer.clip_norm", optional_limit(), fixed, shares_data,
       "Scales the whole gradient down to this norm, before clip_value. It is off unless set."},
      {"optimizer.momentum", fraction(0), fixed, shares_data,
       "The share of the last step's velocity that is kept.", {"sgd"}},
      {"optimizer.nesterov", flag(false), fixed, shares_data,
       "Whether to use Nesterov's form of momentum, which needs a momentum above 0.", {"sgd"}},
      {"optimizer.beta1", fraction(0.9), fixed, shares_data,
       "The decay of the gradient's running mean.", {"adam", "adamw"}},
      {"optimizer.beta2", fraction(0.999), fixed, shares_data,
       "The decay of the squared gradient's running mean.", {"adam", "adamw"}},
      {"optimizer.epsilon", number(1e-8, 1e-15), fixed, shares_data,
       "It is added to the update's denominator.", {"adam", "adamw"}},

      // The defaults of warmup_steps and step_size are shares of the run, so they grow with it.
      {"schedule", schedule_spec(), fixed, shares_data,
       "How the learning rate changes. Without a type, it is a cosine after a warm-up of 5% of "
       "the steps."},
      {"schedule.warmup_steps", optional_count(0), may_grow, shares_data,
       "The steps over which the rate rises from 0."},
      {"schedule.step_size", optional_count(1), may_grow, shares_data,
       "The epochs between two changes. The default is a third of the run.", {"step"}},
      {"schedule.gamma", number(0.1, 0, 1), fixed, shares_data,
       "What each change multiplies the rate by.", {"step"}},

      {"training", training_spec(), fixed, shares_data, "How long, where and how to train."},
      {"training.epochs", optional_count(1), may_grow, shares_data,
       "Passes over the data. The default is 40, or enough for a few thousand steps."},
      {"training.batch_size", optional_count(1), fixed, shares_data,
       "The rows of one step. The default is 256 or less."},
      {"training.seed", count(0, 0), fixed, shares_group,
       "Gives the same starting weights, shuffles and dropout masks on every device."},
      {"training.shuffle", flag(true), fixed, shares_data,
       "Whether each epoch takes the rows in a new order."},
      {"training.metric", metric_name(), fixed, refused,
       "The validation score that chooses the best epoch and ranks a sweep. Without it, the loss "
       "chooses the epoch, and the accuracy or the RMSE ranks."},
      {"training.patience", optional_count(1), may_change, shares_data,
       "Stops after this many epochs without a better validation loss or metric. Only the "
       "table recipe sets it."},
      {"training.average", fraction(0), fixed, shares_data,
       "Validates and keeps a running average of the weights, over about this share of the epochs "
       "so far. It is 0.15 in the table recipe."},
      {"training.device", device_name(), may_change, shares_data,
       "auto, cpu, cuda or cuda:N. auto is the first usable GPU, if there is one."},
      {"training.precision", choice({"auto", "fp32", "tf32", "bf16", "fp16"}), may_change, shares_data,
       "What training multiplies in. auto is the fastest that costs no accuracy."},
      {"training.engine", choice({"auto", "layered", "fused"}), may_change, shares_data,
       "layered runs any network. fused runs built-in layers on a CPU, and small networks on a GPU "
"in bf16 or fp16. auto takes the faster."},
      {"training.ensemble", count(1, 1, 1000), fixed, shares_nothing,
       "How many networks to train. The model averages their outputs. The table recipe usually "
       "trains 5."},
      {"training.checkpoint_seconds", number(10), may_change, shares_data,
       "The least time between checkpoints."},
      {"training.device_memory", optional_count(0, 0x1p53), may_change, shares_data,
       "The most bytes of data to keep on a GPU. The rest is streamed."},
      {"training.threads", optional_count(1, 1024), may_change, shares_data,
       "The most threads that the CPU uses. The default is one for each available core."},

      {"sweep", sweep_axes(), may_change, refused,
       "For matchstick sweep: config keys, such as optimizer.learning_rate, each with the values "
       "to try."},
      {"sweep.trials", sweep_count(&Sweep::trials, 1, max_candidates), may_change, refused,
       "How many random candidates to train. Without it, every combination of the lists is "
       "trained."},
      {"sweep.seed", sweep_count(&Sweep::seed, 0), may_change, refused,
       "Seeds the choice of candidates."},

      {"output", output_path(), may_change, refused,
       "The run folder. Without it, the command uses runs/<name>."},
  };
}
// clang-format on

Catalog catalog_of(std::string_view block,
                   std::initializer_list<std::pair<const char*, const char*>> types) {
  Catalog catalog;
  for (const auto& [type, description] : types) {
    catalog[type] = {block_options(block, type), description};
  }
  return catalog;
}

}  // namespace

const std::vector<ConfigKey>& config_keys() {
  static const std::vector<ConfigKey> keys = make_key_table();
  return keys;
}

const Catalog& optimizer_catalog() {
  static const Catalog catalog =
      catalog_of("optimizer", {{"sgd", "Stochastic gradient descent."},
                               {"adam", "Adam, with the weight decay added to the gradient."},
                               {"adamw", "Adam, with decoupled weight decay."}});
  return catalog;
}

const Catalog& schedule_catalog() {
  static const Catalog catalog = catalog_of(
      "schedule", {{"constant", "The rate stays as it is."},
                   {"cosine", "The rate falls along half a cosine, to 0 at the end of the run."},
                   {"step", "The rate is multiplied by gamma every step_size epochs."}});
  return catalog;
}

}  // namespace matchstick::detail

#include "core/src/preprocess/fitting.hpp"

#include <algorithm>

#include "core/src/config/defaults.hpp"
#include "core/src/preprocess/input_warnings.hpp"
#include "core/src/preprocess/matching.hpp"
#include "core/src/preprocess/partition.hpp"
#include "core/src/preprocess/scaling.hpp"
#include "core/src/preprocess/supervised.hpp"
#include "core/src/preprocess/targets.hpp"
#include "core/src/preprocess/task.hpp"
#include "core/src/table/ids.hpp"

namespace matchstick::detail {
namespace {

void forget_classes(Preprocessor& preprocessor, const DataSettings& data) {
  preprocessor.task = data.task.value_or(Task::regression);
  preprocessor.labels.clear();
  preprocessor.label_map = data.label_map;
}

class Fitter {
 public:
  Fitter(Settings& settings, FitRequest& request, std::vector<std::string>& notes)
      : settings_(settings),
        notes_(notes),
        inherited_(request.inherited.has_value()),
        inherited_members_(request.inherited_members),
        use_new_outputs_(request.use_new_outputs),
        preprocessor_(request.inherited ? std::move(*request.inherited)
                                        : Preprocessor{.label_map = settings.data.label_map,
                                                       .rules = settings.data.rules}) {}

  FitResult from_files() {
    if (!data_.train) reject("data.train: is missing; name the file to train on");
    // Matchstick 1.0.0 knew only these marks of a gap.
    if (data_.rules == Rules::version_1 && !inherited_ && !data_.train->dialect.missing) {
      data_.train->dialect.missing = {"",    "NA",  "N/A",  "n/a",  "#N/A",
                                      "NaN", "nan", "NULL", "null", "?"};
    }
    const std::size_t model_targets = preprocessor_.targets.size();
    Samples train = inherited_ ? read_training_again(data_, preprocessor_, settings_.new_outputs)
                               : read_training(data_, preprocessor_);
    if (inherited_ && preprocessor_.targets.size() != model_targets) use_new_outputs();
    note_reading(*data_.train, train);
    fit(std::move(train), data_.validation.has_value());
    if (data_.validation) sets_.validation = held_out(*data_.validation);
    if (data_.test) sets_.test = held_out(*data_.test);
    return {std::move(preprocessor_), std::move(sets_), takes_table_recipe_};
  }

  FitResult from_memory(const DataInMemory& memory) {
    if (data_.validation && !memory.validation) data_.validation_share = 0;
    for (auto* source : {&data_.train, &data_.validation, &data_.test}) source->reset();
    data_.target.clear();
    if (!data_.ignore.empty() || !data_.categorical.empty() || data_.weight || data_.group) {
      reject(
          "data.group, data.ignore, data.categorical and data.weight are for files, not for data "
          "in memory");
    }
    if (!inherited_) preprocessor_.table_columns = memory.train.inputs.columns;
    if (data_.dialect.missing) preprocessor_.missing = data_.dialect.missing;
    fit(copy_of(memory.train, "training"), memory.validation.has_value());
    if (memory.validation) sets_.validation = held_out(copy_of(*memory.validation, "validation"));
    if (memory.test) sets_.test = held_out(copy_of(*memory.test, "test"));
    return {std::move(preprocessor_), std::move(sets_), takes_table_recipe_};
  }

  void preview(Samples samples) {
    const std::vector<Index> rows = labelled_rows(samples.targets, notes_);
    describe_targets(samples.targets, rows);
    if (!data_.group) warn_of_repeated_ids(samples.inputs, rows);
    fit_columns(samples, rows);
  }

 private:
  Index members() const { return settings_.training.integer("ensemble"); }

  Threads threads() const {
    const Spec& training = settings_.training;
    return {training.has("threads") ? static_cast<int>(training.integer("threads")) : 0};
  }

  Samples copy_of(const Data& data, const std::string& role) const {
    return pair_up(table_of(data.inputs, "the " + role + " inputs", preprocessor_.missing),
                   table_of(data.targets, "the " + role + " targets", preprocessor_.missing));
  }

  void note_reading(const Source& source, const Samples& samples) {
    if (source.targets.empty() && source.dialect.delimiter) {
      notes_.push_back(fmt::format("{}: {}", source.path.string(), describe(source.dialect)));
    }
    notes_.insert(notes_.end(), samples.notes.begin(), samples.notes.end());
  }

  Dataset held_out(const Samples& samples) {
    return encode_held_out(preprocessor_, samples, threads(), notes_);
  }

  Dataset held_out(Source& source) {
    const Samples samples = read_samples(source, preprocessor_);
    note_reading(source, samples);
    return held_out(samples);
  }

  /// Only the classes of an inherited model can lack a training row's label.
  std::vector<double> training_classes(const Table& targets, std::span<const Index> rows) const {
    try {
      return preprocessor_.truth_of(targets, rows);
    } catch (const InputError& error) {
      if (!inherited_ || settings_.new_outputs) throw;
      reject("{}, and model.new_outputs gives the model other classes", error.what());
    }
  }

  void use_new_outputs() {
    if (settings_.new_outputs) return;
    use_new_outputs_();
    forget_classes(preprocessor_, data_);
  }

  void fit(Samples train, bool has_validation) {
    if (train.inputs.rows > INT32_MAX) {
      reject("{}: has more than 2^31 - 1 rows", train.inputs.source);
    }
    const std::vector<Index> rows = labelled_rows(train.targets, notes_);
    if (inherited_ && !settings_.new_outputs && !fits_targets(preprocessor_, train.targets, rows))
      use_new_outputs();
    const bool fits_outputs = !inherited_ || settings_.new_outputs;
    if (fits_outputs) describe_targets(train.targets, rows);
    const Spec loss = choose_loss(settings_, preprocessor_.task, preprocessor_.targets[0].name);
    const double share = has_validation ? 0 : data_.validation_share;
    const bool has_classes = preprocessor_.task == Task::classification;
    const auto classes =
        has_classes ? training_classes(train.targets, rows) : std::vector<double>();
    const bool seeks_copies = share > 0 || has_rich_columns(train);
    const Partition partition(train, rows, classes, under_own_rules(), seeks_copies, threads());
    if (share > 0 && partition.copies() > 0) {
      notes_.push_back(
          fmt::format("copies of earlier rows: {}, each on its original's side of every split",
                      partition.copies()));
    }
    takes_table_recipe_ = settings_.layers.empty() && settings_.weights.empty() &&
                          data_.rules != Rules::version_1 && has_rich_columns(train);
    if (!settings_.gives("training.ensemble")) {
      settings_.training.options["ensemble"] = default_members(partition, share);
    }
    // In order, a fold's member would train on later rows, so the members share the last rows.
    const bool has_folds =
        share > 0 && members() > 1 && (data_.split != "ordered" || data_.rules == Rules::version_1);
    const Split split = partition.hold_out(has_folds ? 0 : share);
    if (share > 0 && !has_folds)
      check_split(split, std::ssize(rows), partition.groups(), data_, notes_);
    if (has_classes) note_odd_classes(preprocessor_, train.targets, split, notes_);
    if (share > 0 && data_.group) {
      notes_.push_back(fmt::format("groups: {} of {}, each on one side of every split",
                                   partition.groups(), train.groups.fields[0].name));
    } else if (has_folds || !split.validation.empty()) {
      warn_of_repeated_ids(train.inputs, rows);
    }
    if (inherited_ && (has_folds || !split.validation.empty())) {
      notes_.emplace_back(
          "if the model has trained on some of these rows, they must be the first ones and in the "
          "same order, or the validation scores will flatter it");
    }
    if (data_.split == "ordered" && share > 0) warn_if_newest_first(train.inputs, rows, notes_);
    if (!inherited_) fit_columns(train, split.train);
    // An inherited model's effects may have come from the validation rows too.
    supervise(train, inherited_ ? rows : split.train, partition);
    for (Index i = 0; i < std::min(train.inputs.columns(), std::ssize(preprocessor_.inputs)); ++i) {
      preprocessor_.inputs[i].record_spellings(train.inputs.fields[i]);
    }
    const Architecture architecture =
        make_architecture(choose_layers(settings_, loss, recipe::layers()), loss,
                          preprocessor_.width(), output_width(preprocessor_, loss));
    fit_weights(preprocessor_, train, split.train, data_, notes_);
    if (fits_outputs && data_.preprocess != "none") {
      scale_targets(preprocessor_, train.targets, weighted_rows(train, split.train), architecture);
    }
    if (preprocessor_.task == Task::regression) {
      warn_of_wild_targets(preprocessor_, train.targets, weighted_rows(train, rows), notes_);
    }
    check_reachable(preprocessor_, train.targets, rows, architecture);
    sets_.train = encode(train, split.train);
    if (!split.validation.empty()) {
      sets_.validation = encode(train, split.validation);
    }
    preprocessor_.constant_guess = constant_guess(preprocessor_, *sets_.train);
    if (has_folds) {
      sets_.folds = partition.member_folds(
          members(), [&](std::span<const Index> held) { return encode(train, held); });
    }
    InputWarnings warnings(preprocessor_);
    warnings.add(train.inputs, rows);
    std::ranges::copy(warnings.notes(), std::back_inserter(notes_));
  }

  /// An inherited preprocessor keeps the rules that it was made with.
  DataSettings under_own_rules() const {
    DataSettings data = data_;
    data.rules = preprocessor_.rules;
    return data;
  }

  /// A row of weight 0 is one that the user has left out, so its targets must shape nothing.
  std::vector<Index> weighted_rows(const Samples& train, std::span<const Index> rows) const {
    std::vector<Index> kept(rows.begin(), rows.end());
    if (train.weights.columns() > 0 && data_.rules != Rules::version_1) {
      std::erase_if(kept, [&](Index row) { return train.weights(row, 0) == 0; });
    }
    return kept;
  }

  Dataset encode(const Samples& samples, std::span<const Index> rows) const {
    return preprocessor_.encode(samples, rows, threads(), Storage::compact_if_large, out_of_fold_);
  }

  void warn_of_repeated_ids(const Table& inputs, std::span<const Index> rows) {
    std::vector<std::string> names;
    for (Index i = 0; !inputs.is_array() && i < inputs.columns(); ++i) {
      if (is_repeated_id(inputs, i, rows)) names.push_back(inputs.fields[i].name);
    }
    if (names.empty()) return;
    sets_.validation_caveat = fmt::format(
        "the validation scores hold for known ids only, since rows share values of {}; to score "
        "on new ones, name the column in data.group (--group)",
        brief_list(names));
    notes_.push_back("warning: " + sets_.validation_caveat);
  }

  void fit_columns(Samples& train, std::span<const Index> rows) {
    // Another program's weights have one input for each column of numbers, and so has an encoding.
    const bool keeps_columns = (!settings_.weights.empty() && !train.inputs.is_array()) ||
                               takes_coordinates(settings_.layers);
    if (keeps_columns && data_.preprocess == "auto") {
      data_.preprocess = "standard";
    }
    leave_out_useless(train.inputs, rows, data_, notes_);
    preprocessor_.inputs = fit_inputs(train.inputs, rows, data_, threads(), notes_);
  }

  Index default_members(const Partition& partition, double share) const {
    // An ensemble validates on folds, so a config that asks for a share gets one network.
    const bool asks_for_share =
        share > 0 && data_.split != "ordered" && settings_.gives("data.validation");
    const auto fills_folds = [&](Index count) {
      return count == 1 || share == 0 || partition.fills_folds(count);
    };
    const std::vector<Index> choices =
        takes_table_recipe_ && !asks_for_share
            ? recipe::table::members(std::ssize(preprocessor_.labels))
            : std::vector{inherited_members_};
    const auto found = std::ranges::find_if(choices, fills_folds);
    return found != choices.end() ? *found : 1;
  }

  /// Lets the targets of the `fitted` rows shape the columns' encoding.
  void supervise(const Samples& train, std::span<const Index> fitted, const Partition& partition) {
    if (preprocessor_.rules == Rules::version_1 || !(inherited_ || has_rich_columns(train))) return;
    std::vector<Index> rows = weighted_rows(train, fitted);
    // A copy is no further evidence, and takes its original's effects.
    std::erase_if(rows, [&](Index row) { return partition.is_copy(row); });
    const std::vector<Index> folds = partition.effect_folds_of(rows);
    const SupervisingRows training{train, rows, folds, threads()};
    out_of_fold_ = inherited_ ? repeat_supervision(preprocessor_, training)
                              : supervise_inputs(preprocessor_, training);
    partition.share_with_copies(out_of_fold_, train.inputs.rows);
    if (!inherited_) note_supervision(preprocessor_.inputs, notes_);
  }

  bool has_rich_columns(const Samples& train) const {
    return data_.preprocess == "auto" && !train.inputs.is_array();
  }

  void describe_targets(const Table& targets, std::span<const Index> rows) {
    const bool guessed = !data_.task;
    const Task task = guessed ? guess_task(settings_, targets, rows) : *data_.task;
    data_.task = preprocessor_.task = task;
    const bool in_table = data_.train ? data_.train->targets.empty() : !data_.target.empty();
    preprocessor_.targets = plain_targets(targets.fields, in_table, in_table || targets.has_header);
    std::string size = counted(targets.columns(), "target");
    if (task == Task::classification) {
      const auto& labels = preprocessor_.labels =
          find_labels(targets, rows, under_own_rules(), notes_);
      size = fmt::format("{} classes: {}{}", labels.size(), brief_list(labels),
                         labels.size() == 2 ? " as the positive one" : "");
    } else if (data_.positive_class) {
      reject("data.positive_class: is for classification, but the task is {}", name_of(task));
    }
    notes_.push_back(fmt::format("task: {} with {}{}", name_of(task), size,
                                 guessed ? " (a guess; data.task sets it)" : ""));
  }

  Settings& settings_;
  DataSettings& data_ = settings_.data;
  std::vector<std::string>& notes_;
  bool inherited_;
  Index inherited_members_;
  std::function<void()> use_new_outputs_;
  Preprocessor preprocessor_;
  bool takes_table_recipe_ = false;
  OutOfFoldEffects out_of_fold_;
  Datasets sets_;
};

}  // namespace

FitResult fit_preprocessor(Settings& settings, FitRequest request,
                           std::vector<std::string>& notes) {
  Fitter fitter(settings, request, notes);
  return request.memory ? fitter.from_memory(*request.memory) : fitter.from_files();
}

std::vector<std::string> preview_fit(const DataSettings& data, Samples samples) {
  Settings settings{.data = data};
  std::vector<std::string> notes;
  try {
    FitRequest request;
    Fitter(settings, request, notes).preview(std::move(samples));
  } catch (const InputError& error) {
    notes.push_back(fmt::format("training would stop: {}", error.what()));
  }
  return notes;
}

Preprocessor inherit_preprocessor(Preprocessor preprocessor, Settings& settings) {
  DataSettings& data = settings.data;
  if (data.preprocess != "auto" && (data.preprocess == "none") == preprocessor.scales_inputs()) {
    reject(R"(data.preprocess: is "{}", but the model in model.weights brings another; use "auto")",
           data.preprocess);
  }
  preprocessor.weight.reset();
  preprocessor.class_weights.clear();
  preprocessor.quantiles.clear();
  if (settings.new_outputs) {
    forget_classes(preprocessor, data);
    return preprocessor;
  }
  if (data.positive_class &&
      (preprocessor.labels.size() != 2 ||
       CategoryIndex(preprocessor.labels, preprocessor.rules).find(*data.positive_class) != 1)) {
    reject("data.positive_class: is not that of the model in model.weights");
  }
  data.task = preprocessor.task;
  for (const auto& [from, to] : data.label_map)
    preprocessor.label_map[normal_spelling(from, preprocessor.rules)] = to;
  return preprocessor;
}

Preprocessor plain_preprocessor(Task task, Index inputs, Index outputs) {
  const bool has_classes = task == Task::classification;
  Preprocessor preprocessor{
      .task = task,
      .table_columns = inputs,
      .inputs = plain_inputs(numbered_fields(inputs)),
      .targets = plain_targets(numbered_fields(has_classes ? 1 : outputs), false, false)};
  for (Index i = 0; has_classes && i < std::max<Index>(outputs, 2); ++i) {
    preprocessor.labels.push_back(fmt::to_string(i));
  }
  return preprocessor;
}

}  // namespace matchstick::detail

#include "core/src/training/plan.hpp"

#include <algorithm>
#include <cmath>

#include "core/src/config/defaults.hpp"
#include "core/src/preprocess/input_warnings.hpp"
#include "core/src/preprocess/matching.hpp"
#include "core/src/preprocess/scaling.hpp"
#include "core/src/preprocess/targets.hpp"
#include "core/src/preprocess/task.hpp"

namespace matchstick::detail {
namespace {

/// Makes a plan's decisions, one after another.
class Planner {
 public:
  explicit Planner(const Config& config) : plan_{read_settings(config)} {
    preprocessor_.label_map = data_.label_map;
    if (settings_.weights.empty()) return;
    StartingPoint start =
        with_context("model.weights", [&] { return load_starting_point(settings_.weights); });
    if (start.members.size() > 1) reject("model.weights: is an ensemble, but must be one network");
    plan_.weights = std::make_shared<NamedTensors>(std::move(start.members[0]));
    if (!start.preprocessor || !start.architecture) {
      foreign_weights_ = true;
      return;
    }
    if (data_.task && data_.task != start.preprocessor->task) {
      reject("data.task: is {}, but the model in model.weights is for {}", name_of(*data_.task),
             name_of(start.preprocessor->task));
    }
    preprocessor_ = std::move(*start.preprocessor);
    if (data_.preprocess != "auto" &&
        (data_.preprocess == "none") == preprocessor_.scales_inputs()) {
      reject(
          R"(data.preprocess: is "{}", but the model in model.weights brings another; use "auto")",
          data_.preprocess);
    }
    inherited_ = true;
    preprocessor_.weight.reset();
    preprocessor_.class_weights.clear();
    for (const auto& [from, to] : data_.label_map) preprocessor_.label_map[from] = to;
    if (data_.positive_class &&
        (preprocessor_.labels.size() != 2 ||
         category_key(*data_.positive_class) != category_key(preprocessor_.labels[1]))) {
      reject("data.positive_class: is not that of the model in model.weights");
    }
    data_.task = preprocessor_.task;
    if (settings_.layers.empty()) settings_.layers = start.architecture->layers;
    if (!settings_.loss && settings_.layers.back() == start.architecture->layers.back()) {
      settings_.loss = start.architecture->loss;
    }
    note("starting from {}, with its preprocessing and labels", settings_.weights.string());
  }

  Plan from_files() {
    if (!data_.train) reject("data.train: is missing; name the file to train on");
    Samples train = (inherited_ ? read_training_again : read_training)(data_, preprocessor_);
    note_dialect(*data_.train);
    prepare(std::move(train), data_.validation.has_value());
    if (data_.validation) sets().validation = held_out(*data_.validation);
    if (data_.test) sets().test = held_out(*data_.test);
    return finish_with_data();
  }

  Plan from_memory(const Data& train, const std::optional<Data>& validation,
                   const std::optional<Data>& test) {
    if (data_.validation && !validation) data_.validation_share = 0;
    for (auto* source : {&data_.train, &data_.validation, &data_.test}) source->reset();
    data_.target.clear();
    if (!data_.ignore.empty() || !data_.categorical.empty() || data_.weight) {
      reject("data.ignore, data.categorical and data.weight are for files, not for data in memory");
    }
    if (!inherited_) preprocessor_.table_columns = train.inputs.columns;
    if (data_.dialect.missing) preprocessor_.missing = data_.dialect.missing;
    prepare(copy_of(train, "training"), validation.has_value());
    if (validation) sets().validation = held_out(copy_of(*validation, "validation"));
    if (test) sets().test = held_out(copy_of(*test, "test"));
    return finish_with_data();
  }

  Plan like(const Plan& other) {
    data_ = other.settings.data;
    preprocessor_ = other.preprocessor;
    plan_.sets = other.sets;
    choose_loss_and_layers();
    build_network();
    return finish_with_data();
  }

  Plan for_steps(const StepPlan& shape) {
    if (plan_.members() > 1)
      reject("training.ensemble: needs training data, but a StepPlan has none");
    if (std::min({shape.inputs, shape.outputs, shape.steps}) < 1) {
      reject("a StepPlan's inputs, outputs and steps must each be at least 1");
    }
    if (data_.balanced || !data_.class_weights.empty() || data_.weight) {
      reject("data.weight and data.class_weights need training data, but a StepPlan has none");
    }
    if (!inherited_) describe_plain_data(shape);
    choose_loss_and_layers();
    const Index outputs = output_width(preprocessor_, loss_);
    if (shape.inputs != std::ssize(preprocessor_.inputs) || shape.outputs != outputs) {
      reject("the StepPlan has {} inputs and {} outputs, but this task and loss need {} and {}",
             shape.inputs, shape.outputs, preprocessor_.inputs.size(), outputs);
    }
    build_network();
    settings_.training.options.try_emplace("epochs", recipe::epochs);
    settings_.training.options.try_emplace("batch_size", recipe::batch_size);
    plan_.steps = shape.steps;
    return finish();
  }

 private:
  template <class... Arguments>
  void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    plan_.notes.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  Datasets& sets() const { return *plan_.sets; }

  Threads threads() const {
    const Spec& training = settings_.training;
    return {training.has("threads") ? static_cast<int>(training.integer("threads")) : 0};
  }

  Samples copy_of(const Data& data, const std::string& role) const {
    return pair_up(table_of(data.inputs, "the " + role + " inputs", preprocessor_.missing),
                   table_of(data.targets, "the " + role + " targets", preprocessor_.missing));
  }

  void note_dialect(const Source& source) {
    if (source.targets.empty() && source.dialect.delimiter) {
      note("{}: {}", source.path.string(), describe(source.dialect));
    }
  }

  Dataset held_out(const Samples& samples) {
    return encode_held_out(preprocessor_, samples, threads(), plan_.notes);
  }

  Dataset held_out(Source& source) {
    const Samples samples = read_samples(source, preprocessor_);
    note_dialect(source);
    return held_out(samples);
  }

  void prepare(Samples train, bool has_validation) {
    if (train.inputs.rows > INT32_MAX)
      reject("{}: has more than 2^31 - 1 rows", train.inputs.source);
    const std::vector<Index> rows = labelled_rows(train.targets, plan_.notes);
    if (!inherited_) describe_targets(train.targets, rows);
    choose_loss_and_layers();
    const double share = has_validation ? 0 : data_.validation_share;
    const bool folds = share > 0 && plan_.members() > 1;
    const Split split =
        hold_out(preprocessor_, train.targets, rows, data_, folds ? 0 : share, plan_.notes);
    if (!inherited_) {
      // Another program's weights have one input for each column of numbers.
      if (foreign_weights_ && !train.inputs.is_array() && data_.preprocess == "auto") {
        data_.preprocess = "standard";
      }
      leave_out_useless(train.inputs, split.train, data_, plan_.notes);
      preprocessor_.inputs = fit_inputs(train.inputs, split.train, data_, threads(), plan_.notes);
    }
    build_network();
    if (!inherited_ && data_.preprocess != "none") {
      scale_targets(preprocessor_, train.targets, split.train, settings_.layers.back());
    }
    check_reachable(preprocessor_, train.targets, rows, settings_.layers.back());
    fit_weights(preprocessor_, train, split.train, data_, plan_.notes);
    sets().train = preprocessor_.encode(train, split.train, threads());
    if (!split.validation.empty()) {
      sets().validation = preprocessor_.encode(train, split.validation, threads());
    }
    preprocessor_.constant_guess = constant_guess(preprocessor_, *sets().train);
    if (folds) make_folds(train, rows);
    InputWarnings warnings(preprocessor_);
    warnings.add(train.inputs, rows);
    std::ranges::copy(warnings.notes(), std::back_inserter(plan_.notes));
  }

  void make_folds(const Samples& train, std::span<const Index> rows) {
    const bool has_classes = preprocessor_.task == Task::classification;
    const std::span<const double> classes =
        has_classes ? sets().train->truth : std::span<const double>();
    const std::vector<Index> folds =
        data_.split == "ordered"
            ? folds_in_order(std::ssize(rows), plan_.members())
            : folds_at_random(std::ssize(rows), classes, plan_.members(), data_.split_seed);
    for (Index k = 0; k < plan_.members(); ++k) {
      Fold& fold = sets().folds.emplace_back();
      std::vector<Index> held;
      for (std::int32_t i = 0; i < std::ssize(rows); ++i) {
        folds[i] == k ? held.push_back(rows[i]) : fold.train.push_back(i);
      }
      if (held.empty()) {
        reject(
            "training.ensemble: {} rows are too few for {} folds; lower it, or set data.validation "
            "to 0",
            rows.size(), plan_.members());
      }
      fold.validation = preprocessor_.encode(train, held, threads());
    }
  }

  void describe_targets(const Table& targets, std::span<const Index> rows) {
    const bool guessed = !data_.task;
    const Task task = guessed ? guess_task(settings_, targets, rows) : *data_.task;
    data_.task = preprocessor_.task = task;
    const bool in_table = !data_.target.empty();
    preprocessor_.targets = plain_targets(targets.fields, in_table, in_table || targets.has_header);
    std::string size = counted(targets.columns(), "target");
    if (task == Task::classification) {
      const auto& labels = preprocessor_.labels = find_labels(targets, rows, data_);
      size = fmt::format("{} classes: {}{}", labels.size(), brief_list(labels),
                         labels.size() == 2 ? " as the positive one" : "");
    } else if (data_.positive_class) {
      reject("data.positive_class: is for classification, but the task is {}", name_of(task));
    }
    note("task: {} with {}{}", name_of(task), size, guessed ? " (a guess; data.task sets it)" : "");
  }

  void describe_plain_data(const StepPlan& shape) {
    if (!data_.task && !settings_.loss)
      reject("loss: is missing, and there is no data to guess it from");
    const std::string loss = settings_.loss ? settings_.loss->type : "";
    const bool labels = loss == "binary_cross_entropy" || loss == "custom_error";
    preprocessor_.task = data_.task.value_or(loss == "cross_entropy" ? Task::classification
                                             : labels                ? Task::multilabel
                                                                     : Task::regression);
    data_.task = preprocessor_.task;
    data_.preprocess = "none";
    const bool classes = preprocessor_.task == Task::classification;
    preprocessor_.table_columns = shape.inputs;
    preprocessor_.inputs = plain_inputs(numbered_fields(shape.inputs));
    preprocessor_.targets =
        plain_targets(numbered_fields(classes ? 1 : shape.outputs), false, false);
    for (Index i = 0; classes && i < std::max<Index>(shape.outputs, 2); ++i) {
      preprocessor_.labels.push_back(fmt::to_string(i));
    }
  }

  void choose_loss_and_layers() {
    loss_ = choose_loss(settings_, preprocessor_.task, preprocessor_.targets.front().name);
    settings_.layers = choose_layers(settings_, loss_);
  }

  void build_network() {
    const Index inputs = preprocessor_.width();
    const Index outputs = output_width(preprocessor_, loss_);
    plan_.architecture = make_architecture(settings_.layers, loss_, inputs, outputs);
    settings_.layers = plan_.architecture.layers;
    settings_.loss = plan_.architecture.loss;
    if (outputs == 1 && settings_.layers.back().type == "softmax") {
      reject(
          "model.layers[{}]: with the loss {} there is one output, whose softmax is always 1; end "
          R"(in "sigmoid")",
          settings_.layers.size() - 1, loss_.type);
    }
    check_ensemble_fits_a_file();
    if (plan_.weights) {
      with_context("model.weights: " + settings_.weights.string(),
                   [&] { check_weights(plan_.architecture, *plan_.weights); });
    }
  }

  void check_ensemble_fits_a_file() const {
    const Index tensors = std::ssize(shapes_of(plan_.architecture));
    if (tensors * plan_.members() >= max_json_keys) {
      reject(
          "training.ensemble: a model holds fewer than {} tensors, but this one would have {} "
          "times {}",
          max_json_keys, plan_.members(), tensors);
    }
  }

  Plan finish_with_data() {
    Spec& training = settings_.training;
    plan_.output_bias = starting_logits(preprocessor_, *sets().train, plan_.architecture);
    if (training.has("patience") && !sets().validation && sets().folds.empty()) {
      reject("training.patience: needs validation rows, but there are none; set data.validation");
    }
    const auto rows_of = [](const std::optional<Dataset>& set) { return set ? set->rows() : 0; };
    const auto parts = [](Index count, Index size) { return (count - 1) / size + 1; };
    const Index rows = plan_.training_rows();
    training.options.try_emplace("batch_size", parts(rows, parts(rows, recipe::batch_size)));
    const Index per_epoch = parts(rows, training.integer("batch_size"));
    training.options.try_emplace("epochs",
                                 std::max(recipe::epochs, parts(recipe::min_steps, per_epoch)));
    plan_.steps = per_epoch * training.integer("epochs");
    note("rows: {} to train, {}, {} to test", rows_of(sets().train),
         sets().folds.empty()
             ? fmt::format("{} to validate", rows_of(sets().validation))
             : fmt::format("in {} folds of which each member validates on one", plan_.members()),
         rows_of(sets().test));
    return finish();
  }

  Plan finish() {
    const Index epochs = settings_.training.integer("epochs");
    const auto steps = static_cast<double>(plan_.steps);
    Spec& schedule = settings_.schedule;
    schedule.options.try_emplace("warmup_steps", Index{std::llround(recipe::warmup_share * steps)});
    if (schedule.integer("warmup_steps") > plan_.steps) {
      note(
          "warning: the run's {} steps end within the warm-up of {}, so it never reaches its "
          "learning rate",
          plan_.steps, schedule.integer("warmup_steps"));
    }
    if (schedule.type == "step") schedule.options.try_emplace("step_size", (epochs + 2) / 3);

    std::vector<std::string> layers;
    layers.reserve(settings_.layers.size());
    for (const Spec& layer : settings_.layers) {
      layers.push_back(layer.type == "dense" ? fmt::to_string(layer.integer("units")) : layer.type);
    }
    note("network: {} inputs, {}; loss {}", plan_.architecture.inputs(), fmt::join(layers, ", "),
         loss_.type);
    note("training: {} epochs at batch {}; {} at {:g}; {} schedule", epochs,
         settings_.training.integer("batch_size"), settings_.optimizer.type,
         settings_.optimizer.number("learning_rate"), schedule.type);
    return std::move(plan_);
  }

  Plan plan_;
  Settings& settings_ = plan_.settings;
  DataSettings& data_ = plan_.settings.data;
  Preprocessor& preprocessor_ = plan_.preprocessor;
  Spec loss_;
  bool inherited_ = false;  ///< whether the preprocessor came with `model.weights`
  bool foreign_weights_ = false;
};

}  // namespace

Index Plan::training_rows() const {
  Index rows = sets->folds.empty() ? sets->train->rows() : 0;
  for (const Fold& fold : sets->folds) rows = std::max(rows, std::ssize(fold.train));
  return rows;
}

std::string data_key(const Config& config) {
  const Settings all = read_settings(config);
  // The loss and the last layer decide the task, and how the targets are encoded.
  Settings kept{.data = all.data, .weights = all.weights};
  if (all.loss) kept.loss = Spec{all.loss->type};
  if (!all.layers.empty()) kept.layers = {Spec{all.layers.back().type}};
  kept.training.options["ensemble"] = all.training.integer("ensemble");
  return settings_json(kept);
}

Plan plan_like(const Config& config, const Plan& other) { return Planner(config).like(other); }

Plan plan_from_files(const Config& config) { return Planner(config).from_files(); }

Plan plan_from_memory(const Config& config, const Data& train,
                      const std::optional<Data>& validation, const std::optional<Data>& test) {
  return Planner(config).from_memory(train, validation, test);
}

Plan plan_for_steps(const Config& config, const StepPlan& shape) {
  return Planner(config).for_steps(shape);
}

}  // namespace matchstick::detail

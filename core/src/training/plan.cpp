#include "core/src/training/plan.hpp"

#include <algorithm>
#include <cmath>

#include "core/src/config/defaults.hpp"
#include "core/src/data/sources.hpp"
#include "core/src/data/split.hpp"
#include "core/src/files.hpp"
#include "core/src/training/scaling.hpp"
#include "core/src/training/task.hpp"

namespace matchstick::detail {
namespace {

/// Makes a plan's decisions, one after another.
class Planner {
 public:
  explicit Planner(const Config& config) : plan_{read_settings(config)} {
    if (settings_.weights.empty()) return;
    StartingPoint start =
        naming("model.weights", [&] { return load_starting_point(settings_.weights); });
    plan_.weights = std::move(start.weights);
    if (!start.preprocessor || !start.architecture) return;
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
    data_.task = preprocessor_.task;
    if (settings_.layers.empty()) settings_.layers = start.architecture->layers;
    if (!settings_.loss && settings_.layers.back() == start.architecture->layers.back()) {
      settings_.loss = start.architecture->loss;
    }
    note("starting from {}, with its preprocessing and labels", settings_.weights.string());
  }

  Plan from_files() {
    if (!data_.train) reject("data.train: is missing; name the file to train on");
    const Samples train = read_train(*data_.train);
    prepare(train, data_.validation.has_value());
    if (data_.validation) {
      plan_.validation = preprocessor_.encode(read_samples(*data_.validation, preprocessor_));
    }
    if (data_.test) plan_.test = preprocessor_.encode(read_samples(*data_.test, preprocessor_));
    return finish_with_data();
  }

  Plan from_memory(const Data& train, const std::optional<Data>& validation,
                   const std::optional<Data>& test) {
    if (data_.validation && !validation) data_.validation_share = 0;
    for (auto* source : {&data_.train, &data_.validation, &data_.test}) source->reset();
    data_.target.clear();
    prepare(copy_of(train, "training"), validation.has_value());
    if (validation) plan_.validation = preprocessor_.encode(copy_of(*validation, "validation"));
    if (test) plan_.test = preprocessor_.encode(copy_of(*test, "test"));
    return finish_with_data();
  }

  Plan for_steps(const StepPlan& shape) {
    if (std::min({shape.inputs, shape.outputs, shape.steps}) < 1) {
      reject("a StepPlan's inputs, outputs and steps must each be at least 1");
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
    plan_.steps = shape.steps;
    return finish();
  }

 private:
  template <class... Arguments>
  void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    plan_.notes.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  static Samples copy_of(const Data& data, const std::string& role) {
    return pair_up(table_of(data.inputs, "the " + role + " inputs"),
                   table_of(data.targets, "the " + role + " targets"));
  }

  Samples read_train(Source& source) {
    if (inherited_ && data_.target.empty()) return read_samples(source, preprocessor_);
    TrainingSamples read = read_training(source, data_.target);
    const bool by_name = inherited_ && preprocessor_.has_header && read.samples.inputs.has_header;
    if (!by_name) preprocessor_.target_positions = std::move(read.target_positions);
    if (!inherited_) return std::move(read.samples);
    // The other files and the saved model must go by the target that this run trains on.
    if (by_name && preprocessor_.targets.size() == 1) {
      preprocessor_.targets[0].name = read.samples.targets.names[0];
    }
    return match_columns(std::move(read.samples), preprocessor_);
  }

  void prepare(const Samples& train, bool has_validation) {
    if (train.inputs.rows > INT32_MAX)
      reject("{}: has more than 2^31 - 1 rows", train.inputs.source);
    if (!inherited_) {
      preprocessor_.has_header = train.inputs.has_header;
      preprocessor_.inputs = plain_columns(train.inputs.names);
      describe_targets(train.targets);
    }
    choose_loss_and_layers();
    const double share = has_validation ? 0 : data_.validation_share;
    const Split split = split_rows(train.targets, share, data_.split_seed,
                                   preprocessor_.task == Task::classification);
    if (share > 0 && split.validation.empty()) {
      note("{} rows are too few to hold out {:g}% for validation, so the last epoch is kept",
           train.inputs.rows, 100 * share);
    }
    build_network();
    if (!inherited_) {
      const std::string inputs =
          scale_inputs(preprocessor_, train.inputs, split.train, data_.preprocess);
      note("inputs: {}", inputs);
      if (data_.preprocess != "none")
        scale_targets(preprocessor_, train.targets, split.train, settings_.layers.back());
    }
    preprocessor_.check_shapes(train);
    check_reachable(preprocessor_, train.targets, settings_.layers.back());
    plan_.train = preprocessor_.encode(train, split.train);
    if (!split.validation.empty()) plan_.validation = preprocessor_.encode(train, split.validation);
  }

  void describe_targets(const Table& targets) {
    const bool guessed = !data_.task;
    const Task task = data_.task ? *data_.task : guess_task(settings_, targets);
    data_.task = preprocessor_.task = task;
    preprocessor_.targets = plain_columns(targets.names);
    if (!targets.has_header && preprocessor_.target_positions.empty()) name_array_targets();
    std::string size =
        fmt::format("{} target{}", targets.columns(), targets.columns() > 1 ? "s" : "");
    if (task == Task::classification) {
      if (targets.columns() != 1) {
        reject("data.task: classification needs one column of labels, but {} has {}",
               targets.source, targets.columns());
      }
      preprocessor_.labels = distinct_values(targets);
      if (preprocessor_.labels.size() < 2) {
        reject("{}: is {}, and so is every other row's target; there is nothing to learn",
               targets.place(0, 0), targets(0, 0));
      }
      if (std::max(-preprocessor_.labels.front(), preprocessor_.labels.back()) >= 0x1p53) {
        reject("{}: labels of 2^53 and more can't be told apart; renumber them", targets.source);
      }
      size = fmt::format("{} classes", preprocessor_.labels.size());
    }
    note("task: {} with {}{}", name_of(task), size, guessed ? " (a guess; data.task sets it)" : "");
  }

  void name_array_targets() {
    for (Column& column : preprocessor_.targets) {
      column.name = preprocessor_.targets.size() > 1 ? "target_" + column.name : "target";
    }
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
    preprocessor_.inputs = plain_columns(index_names(shape.inputs));
    preprocessor_.targets = plain_columns(index_names(classes ? 1 : shape.outputs));
    name_array_targets();
    for (Index i = 0; classes && i < std::max<Index>(shape.outputs, 2); ++i) {
      preprocessor_.labels.push_back(static_cast<double>(i));
    }
  }

  void choose_loss_and_layers() {
    loss_ = choose_loss(settings_, preprocessor_.task, preprocessor_.targets.front().name);
    settings_.layers = choose_layers(settings_, loss_);
  }

  void build_network() {
    const Index inputs = std::ssize(preprocessor_.inputs);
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
    if (plan_.weights) {
      naming("model.weights: " + settings_.weights.string(),
             [&] { check_weights(plan_.architecture, *plan_.weights); });
    }
  }

  Plan finish_with_data() {
    Spec& training = settings_.training;
    if (training.has("patience") && !plan_.validation) {
      reject("training.patience: needs validation rows, but there are none; set data.validation");
    }
    const auto rows_of = [](const std::optional<Dataset>& set) { return set ? set->rows() : 0; };
    const Index per_epoch = (rows_of(plan_.train) - 1) / training.integer("batch_size") + 1;
    training.options.try_emplace(
        "epochs", std::max(recipe::epochs, (recipe::least_steps - 1) / per_epoch + 1));
    plan_.steps = per_epoch * training.integer("epochs");
    note("rows: {} to train, {} to validate, {} to test", rows_of(plan_.train),
         rows_of(plan_.validation), rows_of(plan_.test));
    return finish();
  }

  Plan finish() {
    const Index epochs = settings_.training.integer("epochs");
    const auto steps = static_cast<double>(plan_.steps);
    plan_.steps_per_epoch = steps / static_cast<double>(epochs);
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
};

}  // namespace

Plan plan_from_files(const Config& config) { return Planner(config).from_files(); }

Plan plan_from_memory(const Config& config, const Data& train,
                      const std::optional<Data>& validation, const std::optional<Data>& test) {
  return Planner(config).from_memory(train, validation, test);
}

Plan plan_for_steps(const Config& config, const StepPlan& shape) {
  return Planner(config).for_steps(shape);
}

}  // namespace matchstick::detail

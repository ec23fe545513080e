#include "core/src/training/plan.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels/detail/rounding.hpp>

#include "core/internal/frame.hpp"
#include "core/src/config/defaults.hpp"
#include "core/src/preprocess/fitting.hpp"
#include "core/src/preprocess/targets.hpp"
#include "core/src/preprocess/task.hpp"
#include "core/src/training/starting_weights.hpp"
#include "layers/internal/losses.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::detail {
namespace {

/// Makes a plan's decisions, one after another.
class Planner {
 public:
  explicit Planner(const Config& config) : plan_{read_settings(config)} {
    if (settings_.weights.empty()) {
      if (settings_.new_outputs)
        reject("model.new_outputs: needs a model to start from in model.weights");
      return;
    }
    StartingPoint start =
        with_context("model.weights", [&] { return load_starting_point(settings_.weights); });
    saved_members_ = std::move(start.members);
    if (!start.preprocessor || !start.architecture) return;
    saved_ = std::move(start.architecture);
    settings_.new_outputs |= data_.task && data_.task != start.preprocessor->task;
    settings_.new_outputs |= given_.loss && !suits_outputs(*given_.loss, *start.preprocessor);
    inherited_ = inherit_preprocessor(std::move(*start.preprocessor), settings_);
    inherit_layers_and_loss();
  }

  Plan from_data(std::optional<DataInMemory> memory) {
    FitResult fitted =
        fit_preprocessor(settings_,
                         {memory, std::move(inherited_), [this] { use_new_outputs(); },
                          std::max<Index>(std::ssize(saved_members_), 1)},
                         plan_.notes);
    preprocessor_ = std::move(fitted.preprocessor);
    sets() = std::move(fitted.sets);
    plan_.takes_table_recipe = fitted.takes_table_recipe;
    choose_loss_and_layers();
    build_network();
    return finish_with_data();
  }

  Plan from_frames(const TrainingFrames& frames) {
    data_.train = {.dialect = data_.dialect, .frame = frames.train};
    if (frames.validation)
      data_.validation = {.dialect = data_.dialect, .frame = frames.validation};
    data_.later_classes = frames.later_classes;
    Plan plan = from_data({});
    plan.settings.data.train.reset();  // A saved config can't name a frame.
    if (frames.validation) plan.settings.data.validation.reset();
    return plan;
  }

  Plan sharing_data(const Plan& other) {
    if (saved_ && other.settings.new_outputs) use_new_outputs();
    data_ = other.settings.data;
    preprocessor_ = other.preprocessor;
    preprocessor_.threshold = inherited_ ? inherited_->threshold : std::nullopt;
    plan_.sets = other.sets;
    plan_.takes_table_recipe = other.takes_table_recipe;
    settings_.training.options["ensemble"] = other.members();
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
    if (saved_ && shape.outputs != saved_->outputs()) use_new_outputs();
    if (inherited_) preprocessor_ = std::move(*inherited_);
    if (!inherited_ || settings_.new_outputs) describe_plain_data(shape);
    choose_loss_and_layers(/*for_table=*/false);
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

  void describe_plain_data(const StepPlan& shape) {
    if (!data_.task && !settings_.loss)
      reject("loss: is missing, and there is no data to guess it from");
    const LossTargets targets =
        settings_.loss ? traits_of(*settings_.loss).targets : LossTargets::values;
    preprocessor_.task =
        data_.task.value_or(targets == LossTargets::one_class ? Task::classification
                            : targets == LossTargets::labels  ? Task::multilabel
                                                              : Task::regression);
    data_.task = preprocessor_.task;
    const Index columns =
        shape.outputs / (settings_.loss ? outputs_per_target(*settings_.loss) : 1);
    Preprocessor plain =
        plain_preprocessor(preprocessor_.task, shape.inputs, std::max<Index>(columns, 1));
    if (inherited_) {
      preprocessor_.targets = std::move(plain.targets);
      preprocessor_.labels = std::move(plain.labels);
      preprocessor_.constant_guess.clear();
    } else {
      data_.preprocess = "none";
      preprocessor_ = std::move(plain);
    }
    preprocessor_.label_map = data_.label_map;
  }

  /// Whether a loss can use the saved model's outputs, with the scaling of its targets.
  bool suits_outputs(const Spec& loss, const Preprocessor& saved) const {
    if (outputs_per_target(loss) != outputs_per_target(saved_->loss)) return false;
    const LossTraits traits = traits_of(loss);
    if (traits.targets == LossTargets::quantities && saved.task != Task::regression) return false;
    const auto is_shifted = [](const Column& target) { return target.offset != 0; };
    return !(traits.keeps_zero || traits.head == "exp") ||
           std::ranges::none_of(saved.targets, is_shifted);
  }

  void inherit_layers_and_loss() {
    const bool new_outputs = settings_.new_outputs;
    if (given_.layers.empty()) settings_.layers = inherited_layers(saved_->layers, new_outputs);
    const bool ends_alike = inherited_layers({settings_.layers.back()}, false) ==
                            inherited_layers({saved_->layers.back()}, false);
    if (!given_.loss && !new_outputs && ends_alike) settings_.loss = saved_->loss;
  }

  void use_new_outputs() {
    settings_.new_outputs = true;
    settings_.loss = given_.loss;
    data_.task = given_.data.task;
    inherit_layers_and_loss();
  }

  void default_optimizer_key(const std::string& key, double value) {
    if (!settings_.has_recipe_optimizer || settings_.gives("optimizer." + key)) return;
    settings_.optimizer.options[key] = value;
  }

  /// The recipe's dropout and weight decay suit its own network on a noisy table, and a saved
  /// network that has dropout. They would only blur a smooth function, so other networks and a
  /// program's own batches go without.
  void choose_loss_and_layers(bool for_table = true) {
    const bool is_recipe =
        settings_.layers.empty() || (given_.layers.empty() && saved_->graph.is_random());
    if (plan_.takes_table_recipe) {
      default_optimizer_key("learning_rate", recipe::table::learning_rate);
      default_optimizer_key("weight_decay", recipe::table::weight_decay);
    } else if (!(for_table && is_recipe) && data_.rules != Rules::version_1) {
      default_optimizer_key("weight_decay", 0);
    }
    loss_ = choose_loss(settings_, preprocessor_.task, preprocessor_.targets.front().name);
    settings_.layers = choose_layers(
        settings_, loss_,
        plan_.takes_table_recipe ? recipe::table::layers(preprocessor_.task == Task::regression)
                                 : recipe::layers(/*has_dropout=*/for_table));
  }

  void build_network() {
    const Index inputs = preprocessor_.width();
    const Index outputs = output_width(preprocessor_, loss_);
    plan_.architecture = make_architecture(settings_.layers, loss_, inputs, outputs);
    settings_.layers = plan_.architecture.layers;
    settings_.loss = plan_.architecture.loss;
    if (outputs == 1 && type_of(settings_.layers.back()).sums_to_one) {
      reject(
          "model.layers[{}]: with the loss {} there is one output, whose softmax is always 1; end "
          R"(in "sigmoid")",
          settings_.layers.size() - 1, loss_.type);
    }
    check_ensemble_fits_a_file();
    preprocessor_.quantiles = quantiles_of(plan_.architecture.loss);
    if (settings_.weights.empty()) return;
    plan_.starting_tensors.clear();
    for (NamedTensors& tensors : saved_members_) {
      plan_.starting_tensors.push_back(
          with_context("model.weights: " + settings_.weights.string(), [&] {
            return inherited_tensors(std::move(tensors), plan_.architecture.graph,
                                     settings_.new_outputs);
          }));
    }
    if (!saved_) return;
    note("starting from {}{}, with its preprocessing and {}",
         plan_.members() < std::ssize(saved_members_)
             ? fmt::format("{} of the {} members of ", plan_.members(), saved_members_.size())
             : "",
         settings_.weights.string(), settings_.new_outputs ? "a new last layer" : "labels");
  }

  void check_ensemble_fits_a_file() const {
    const Index tensors = std::ssize(plan_.architecture.graph.tensor_shapes());
    if (tensors * plan_.members() >= max_json_keys) {
      reject(
          "training.ensemble: a model holds fewer than {} tensors, but this one would have {} "
          "times {}",
          max_json_keys, plan_.members(), tensors);
    }
  }

  void choose_length(bool validates) {
    Spec& training = settings_.training;
    const bool is_table = plan_.takes_table_recipe;
    const Index rows = plan_.training_rows();
    const Index most_rows = is_table ? recipe::table::batch_size(rows) : recipe::batch_size;
    training.options.try_emplace("batch_size", divide_up(rows, divide_up(rows, most_rows)));
    const Index per_epoch = divide_up(rows, training.integer("batch_size"));
    // A longer run is safe only if it can stop early.
    const bool stops_early = is_table && validates && !training.has("epochs");
    const Index min_steps = stops_early ? recipe::table::min_steps : recipe::min_steps;
    training.options.try_emplace("epochs",
                                 std::max(recipe::epochs, divide_up(min_steps, per_epoch)));
    if (stops_early) {
      training.options.try_emplace("patience",
                                   std::max(recipe::table::patience_epochs,
                                            divide_up(recipe::table::patience_steps, per_epoch)));
    }
    if (is_table && !settings_.gives("training.average"))
      training.options["average"] = recipe::table::average;
    plan_.steps = plan_.steps_for(rows);
  }

  Plan finish_with_data() {
    const NamedTensors measured =
        measured_tensors(plan_.architecture, preprocessor_, *sets().train);
    for (NamedTensors& tensors : plan_.starting_tensors)
      tensors.insert(measured.begin(), measured.end());
    const bool validates = sets().validation || !sets().folds.empty();
    if (settings_.training.has("patience") && !validates) {
      reject("training.patience: needs validation rows, but there are none; set data.validation");
    }
    choose_length(validates);
    const auto rows_of = [](const std::optional<Dataset>& set) { return set ? set->rows() : 0; };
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
      layers.push_back(type_of(layer).sets_width && layer.has("units")
                           ? fmt::to_string(layer.integer("units"))
                           : layer.type);
    }
    note("network: {} inputs, {}; loss {}", plan_.architecture.inputs(), fmt::join(layers, ", "),
         loss_.type);
    note("training: {}{} epochs at batch {}; {} at {:g}; {} schedule{}",
         settings_.training.has("patience") ? "up to " : "", epochs,
         settings_.training.integer("batch_size"), settings_.optimizer.type,
         settings_.optimizer.number("learning_rate"), schedule.type,
         settings_.training.number("average") > 0 ? "; averaged weights" : "");
    return std::move(plan_);
  }

  Plan plan_;
  Settings& settings_ = plan_.settings;
  DataSettings& data_ = plan_.settings.data;
  Preprocessor& preprocessor_ = plan_.preprocessor;
  Spec loss_;
  const Settings given_ = plan_.settings;  ///< The config, before any decision.

  // These come from `model.weights`. Another program's file has only the tensors.
  std::vector<NamedTensors> saved_members_;
  std::optional<Architecture> saved_;
  std::optional<Preprocessor> inherited_;
};

}  // namespace

Index Plan::training_rows() const {
  Index rows = sets->folds.empty() ? sets->train->rows() : 0;
  for (const Fold& fold : sets->folds) rows = std::max(rows, std::ssize(fold.train));
  return rows;
}

Index Plan::steps_for(Index rows) const {
  const Spec& training = settings.training;
  return training.integer("epochs") * divide_up(rows, training.integer("batch_size"));
}

std::string encoding_signature(const Config& config) {
  const Settings settings = read_settings(config);
  // The loss and the last layer decide the task, and how the targets are encoded.
  const Interval range = output_range(settings.layers);
  return fmt::format("{} {} {} {} {} {} {} {}", data_signature(settings),
                     settings.gives("training.ensemble"), settings.gives("data.validation"),
                     takes_coordinates(settings.layers), settings.loss ? settings.loss->type : "",
                     settings.layers.empty() ? "" : settings.layers.back().type, range.low,
                     range.high);
}

Plan plan_sharing_data(const Config& config, const Plan& other) {
  return Planner(config).sharing_data(other);
}

Plan plan_from_files(const Config& config) { return Planner(config).from_data({}); }

Plan plan_from_memory(const Config& config, const Data& train,
                      const std::optional<Data>& validation, const std::optional<Data>& test) {
  return Planner(config).from_data(DataInMemory{train, validation, test});
}

Plan plan_from_frames(const Config& config, const TrainingFrames& frames) {
  return Planner(config).from_frames(frames);
}

Plan plan_for_steps(const Config& config, const StepPlan& shape) {
  return Planner(config).for_steps(shape);
}

}  // namespace matchstick::detail

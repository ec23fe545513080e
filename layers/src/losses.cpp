#include "layers/internal/losses.hpp"

#include <algorithm>
#include <mutex>

#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

Option quantiles_option() {
  return {.name = "quantiles",
          .fallback = std::vector{0.1, 0.5, 0.9},
          .minimum = 0,
          .maximum = 1,
          .excludes_minimum = true,
          .excludes_maximum = true,
          .description = "The quantiles to predict, in rising order."};
}

struct LossRegistry {
  std::mutex mutex;
  Catalog catalog;
  std::map<std::string, LossFactory, std::less<>> factories;

  LossRegistry() {
    for (const LossTraits& loss : loss_traits()) {
      catalog[std::string(loss.name)] = {
          loss.has_quantiles ? std::vector{quantiles_option()} : options_for(loss.settings),
          std::string(loss.description)};
    }
  }
};

LossRegistry& loss_registry() {
  static LossRegistry instance;
  return instance;
}

std::unique_ptr<Loss> make_users_loss(const Spec& spec) {
  std::unique_lock lock(loss_registry().mutex);
  const auto entry = loss_registry().factories.find(spec.type);
  if (entry == loss_registry().factories.end()) {
    reject(R"(the loss "{}" is not built in, so only a program that registers it can compute it)",
           spec.type);
  }
  lock.unlock();
  std::unique_ptr<Loss> loss = entry->second(spec);
  if (!loss) reject(R"(the factory of "{}" gave no loss)", spec.type);
  return loss;
}

auto find_built_in(const Spec& loss) {
  return std::ranges::find(loss_traits(), loss.type, &LossTraits::name);
}

}  // namespace

Catalog loss_catalog() {
  const std::scoped_lock lock(loss_registry().mutex);
  return loss_registry().catalog;
}

bool is_built_in(const Spec& loss) { return find_built_in(loss) != loss_traits().end(); }

const LossTraits& traits_of(const Spec& loss) {
  static constexpr LossTraits of_users_loss{};
  return is_built_in(loss) ? *find_built_in(loss) : of_users_loss;
}

void check_loss(const Spec& loss) {
  if (!traits_of(loss).has_quantiles) return;
  const std::vector<double> quantiles = quantiles_of(loss);
  if (quantiles.empty() || std::ssize(quantiles) > max_quantiles ||
      std::ranges::adjacent_find(quantiles, std::greater_equal()) != quantiles.end()) {
    reject("loss.quantiles: must have 1 to {} numbers in rising order, but is {}", max_quantiles,
           quantiles);
  }
}

bool runs_on(const Spec& loss, Device device) {
  return is_built_in(loss) || make_users_loss(loss)->supports(device, Scalar::float32);
}

std::vector<double> quantiles_of(const Spec& loss) {
  return traits_of(loss).has_quantiles ? loss.numbers("quantiles") : std::vector<double>();
}

LossFormula formula_of(const Spec& loss) {
  LossFormula formula{.index = static_cast<int>(find_built_in(loss) - loss_traits().begin()),
                      .outputs_per_target = outputs_per_target(loss)};
  std::ranges::transform(
      traits_of(loss).settings, formula.settings.begin(),
      [&](const Setting& setting) { return setting.name.empty() ? 0 : loss.number(setting.name); });
  std::ranges::copy(quantiles_of(loss), formula.settings.begin());
  return formula;
}

double decision_threshold(const Spec& loss) {
  return traits_of(loss).needs_probabilities && loss.has("threshold") ? loss.number("threshold")
                                                                      : 0.5;
}

LossFunction::LossFunction(const Spec& loss, ConstView like) {
  if (is_built_in(loss)) {
    formula_ = formula_of(loss);
    return;
  }
  users_ = make_users_loss(loss);
  if (!users_->supports(like.device, like.scalar)) {
    reject(R"(loss: "{}" doesn't support {} on {})", loss.type, name_of(like.scalar),
           like.device.name());
  }
  for (Buffer& buffer : buffers_)
    buffer = Buffer(like.device, like.scalar, like.rows, like.columns);
}

void LossFunction::operator()(Stream& stream, const LossOperands& operands) {
  if (!users_) return compute_loss(stream, formula_, operands);
  const auto buffer = [&](std::size_t i) {
    return buffers_[i].view().slice_rows(0, operands.outputs.rows);
  };
  expand_targets(stream, buffer(0), operands.targets);
  users_->compute({stream, operands.outputs, buffer(0), buffer(1), buffer(2)});
  finish_loss(stream, buffer(1), buffer(2), operands);
}

}  // namespace matchstick::detail

void matchstick::register_loss(const std::string& type, const std::vector<Option>& options,
                               LossFactory factory) {
  if (!factory) detail::reject(R"(register_loss: "{}" has no factory)", type);
  detail::LossRegistry& registry = detail::loss_registry();
  const std::scoped_lock lock(registry.mutex);
  if (!registry.catalog.try_emplace(type, detail::CatalogEntry{options}).second) {
    detail::reject(R"(register_loss: there is already a loss named "{}")", type);
  }
  registry.factories.emplace(type, std::move(factory));
}

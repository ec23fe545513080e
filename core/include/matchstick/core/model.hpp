#pragma once

#include <filesystem>
#include <matchstick/kernels/view.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace matchstick {

namespace detail {
class Predictor;
}

enum class Task : std::uint8_t { classification, multilabel, regression };

/// A trained network with its preprocessing and labels. It never changes: copies are cheap, and
/// any number of threads may predict with one.
class Model {
 public:
  /// Opens a run folder or a `model.safetensors`, to predict on `device`.
  static Model load(const std::filesystem::path& path, Device device = {});
  /// Writes one safetensors file, which appears whole or not at all.
  void save(const std::filesystem::path& file) const;

  Task task() const;
  /// The columns that `predict` takes, in order. Unnamed ones go by their index in the data.
  const std::vector<std::string>& input_names() const;
  /// What each column of a prediction stands for: a class, or a target.
  const std::vector<std::string>& output_names() const;

  /// Takes raw rows on the CPU, one after another. For each it gives a value per output name: the
  /// probability of a class or label, or a target in its own units. NaN is a gap.
  std::vector<float> predict(std::span<const float> rows) const;
  /// The same, from any view on the CPU.
  std::vector<float> predict(ConstView rows) const;
  /// The same, into a view on the CPU. With float64, large targets keep their digits.
  void predict(ConstView rows, View out) const;
  /// A classifier's choice for each row, as an index into `output_names`.
  std::vector<Index> classify(ConstView rows) const;

  /// For Matchstick's own use.
  explicit Model(std::shared_ptr<detail::Predictor> predictor) : predictor_(std::move(predictor)) {}

 private:
  std::shared_ptr<detail::Predictor> predictor_;
};

}  // namespace matchstick

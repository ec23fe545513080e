#pragma once

#include <matchstick/kernels/buffer.hpp>
#include <optional>
#include <vector>

#include "core/src/preprocess/one_hot.hpp"
#include "core/src/support/files.hpp"

namespace matchstick::detail {

/// A contiguous, read-only matrix that owns a buffer or borrows a table's values.
class Values {
 public:
  Values() = default;
  Values(Buffer buffer) : own_(std::move(buffer)) {}
  /// The values must lie within `storage`, or else outlive this object.
  Values(ConstView values, std::shared_ptr<const Bytes> storage)
      : borrowed_(values), storage_(std::move(storage)) {}

  ConstView view() const { return borrowed_.data != nullptr ? borrowed_ : own_.view(); }
  /// Throws if the values are those of a mapped file that has been written to.
  void check_unchanged() const {
    if (storage_) storage_->check_unchanged();
  }
  bool is_mapped() const { return storage_ && storage_->is_mapped(); }

 private:
  Buffer own_;
  ConstView borrowed_;
  std::shared_ptr<const Bytes> storage_;
};

/// Encoded rows, ready for a network.
struct Dataset {
  Values inputs;              ///< float32
  Values targets;             ///< an int32 column of classes, or float32
  Values weights;             ///< a float32 column that scales each row's loss; empty for all ones
  std::vector<double> truth;  ///< the classes or the unscaled targets, on the CPU for scoring
  /// If it is set, `inputs` is on the CPU and holds categories as indices.
  std::shared_ptr<const OneHotLayout> one_hot;

  Index rows() const { return inputs.view().rows; }
  /// Borrows the first `most` rows, or all of them if there are fewer.
  Dataset head(Index most) const {
    const Index count = std::min(most, rows());
    const auto part = [&](const Values& all) {
      return all.view().empty() ? Values() : Values(all.view().slice_rows(0, count), nullptr);
    };
    return {part(inputs),
            part(targets),
            part(weights),
            {truth.begin(), truth.begin() + count * (std::ssize(truth) / rows())},
            one_hot};
  }
};

/// The rows of one member of an ensemble.
struct Fold {
  std::vector<std::int32_t> train;  ///< indices into `Datasets::train`
  Dataset validation;
};

/// All the encoded rows of an experiment. The candidates of a sweep may share them. They start out
/// on the CPU.
struct Datasets {
  std::optional<Dataset> train;
  std::optional<Dataset> validation;
  std::optional<Dataset> test;
  std::vector<Fold> folds;        ///< an ensemble may have these in place of `validation`
  std::string validation_caveat;  ///< what the validation scores don't show, if anything
};

}  // namespace matchstick::detail

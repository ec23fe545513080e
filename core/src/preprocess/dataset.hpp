#pragma once

#include <matchstick/kernels/buffer.hpp>
#include <optional>
#include <vector>

#include "core/src/support/files.hpp"

namespace matchstick::detail {

/// A contiguous matrix to read: a buffer of its own, or values that a table already holds.
class Values {
 public:
  Values() = default;
  Values(Buffer buffer) : own_(std::move(buffer)) {}
  /// `values` lie within `storage`, or else outlive this.
  Values(ConstView values, std::shared_ptr<const Bytes> storage)
      : borrowed_(values), storage_(std::move(storage)) {}

  ConstView view() const { return borrowed_.data != nullptr ? borrowed_ : own_.view(); }
  /// Throws if the values are those of a mapped file that has been written to.
  void check_unchanged() const {
    if (storage_) storage_->check_unchanged();
  }

 private:
  Buffer own_;
  ConstView borrowed_;
  std::shared_ptr<const Bytes> storage_;
};

/// Rows as a network takes them.
struct Dataset {
  Values inputs;              ///< float32
  Values targets;             ///< an int32 column of classes, or float32
  Values weights;             ///< a float32 column that scales each row's loss; empty for all ones
  std::vector<double> truth;  ///< on the host, for scores: classes, or targets in their own units

  Index rows() const { return inputs.view().rows; }
  /// Up to so many of the first rows, which stay where they are.
  Dataset head(Index most) const {
    const Index count = std::min(most, rows());
    const auto part = [&](const Values& all) {
      return all.view().empty() ? Values() : Values(all.view().slice_rows(0, count), nullptr);
    };
    return {part(inputs),
            part(targets),
            part(weights),
            {truth.begin(), truth.begin() + count * (std::ssize(truth) / rows())}};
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
  std::vector<Fold> folds;  ///< an ensemble may have these in place of `validation`
};

}  // namespace matchstick::detail

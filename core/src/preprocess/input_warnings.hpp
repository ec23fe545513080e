#pragma once

#include "core/src/preprocess/preprocessor.hpp"

namespace matchstick::detail {

/// Counts the cells that a model accepts, but that its user should hear of: gaps, categories that
/// training never saw, and values further outside the training range than that range is wide.
class InputWarnings {
 public:
  /// The preprocessor must outlive this object.
  explicit InputWarnings(const Preprocessor& preprocessor)
      : inputs_(preprocessor.inputs), counts_(inputs_.size()) {}

  /// Counts these rows of a table whose columns are the model's inputs.
  void add(const Table& table, std::span<const Index> rows);
  /// A note for each kind of cell that was found.
  std::vector<std::string> notes() const;

 private:
  struct Counts {
    Index gaps = 0;
    Index unseen = 0;
    Index far = 0;
    std::string example;  ///< the first unseen category or far value
  };

  const std::vector<Input>& inputs_;
  std::vector<Counts> counts_;
  std::string source_;
};

/// The rows that have all their targets. It notes how many don't, and throws if none does. It also
/// notes labels that differ only in how they spell a number.
std::vector<Index> labelled_rows(const Table& targets, std::vector<std::string>& notes);

/// Encodes the labelled rows of data that the preprocessor was not fitted on, and adds the
/// warnings about them to `notes`.
Dataset encode_held_out(const Preprocessor& preprocessor, const Samples& samples, Threads threads,
                        std::vector<std::string>& notes);

}  // namespace matchstick::detail

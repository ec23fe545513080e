#pragma once

#include <matchstick/kernels/view.hpp>
#include <vector>

namespace matchstick::detail {

/// The layout of rows that hold one index for each column of categories, in place of its one-hot
/// inputs. Large tables are kept so, and are expanded a few rows at a time on their way to a
/// network.
struct OneHotLayout {
  /// What one stored value stands for.
  struct Choice {
    /// The number of one-hot inputs that it chooses among, or 0 if the value is an input itself.
    /// The index -1 chooses none.
    Index count = 0;
    float chosen = 1;  ///< The value of the input that it chooses.
  };

  std::vector<Choice> choices;
  Index width = 0;  ///< the number of the network's inputs

  /// Writes the inputs of the `stored` rows that the int32 column `order` lists, or of the first
  /// rows if it is empty. All three are on the CPU, and the values of a row are contiguous.
  void expand(View inputs, ConstView stored, ConstView order = {}) const;
};

}  // namespace matchstick::detail

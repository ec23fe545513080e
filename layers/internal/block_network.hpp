#pragma once

// How the CPU runs a graph quickly. A thread takes a *block* of rows through all of the nodes while
// it is in that thread's cache, and needs nothing from the other threads on the way.

#include "kernels/internal/vector_kernels.hpp"
#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

/// One node, or several that run as one.
struct BlockStage {
  enum class Kind : std::uint8_t {
    product,   ///< A dense layer, and the element steps that follow it.
    elements,  ///< Element steps that follow something else.
    general,   ///< Any other node, which runs through its primitive's own methods.
  };
  Kind kind = Kind::general;
  std::size_t node = 0;  ///< The first of its nodes.
  Value output = 0;
  ElementSteps steps;
  bool is_trained = false;
  bool needs_gradient = false;  ///< Whether it is trained, or reads from a stage that needs one.
};

/// Gives the first node that can't run on a block of rows apart from the rest of its batch, or
/// null.
const Node* needs_whole_batch(const Graph& graph);

/// Groups the nodes into stages. Dropout is left out unless they are for training.
std::vector<BlockStage> fuse_stages(const Graph& graph, bool training);

/// Allocates padded rows of float32 on the CPU.
Buffer padded_rows(Index rows, Index columns);

inline Strided<float> strided(View view) {
  return {static_cast<float*>(view.data), view.row_stride};
}

/// The values and gradients that the parameters' gradients need once all of a batch's blocks are
/// done. Each list has a place for each of the graph's values, and those that aren't kept are
/// empty.
struct KeptRows {
  std::vector<Buffer> values;
  std::vector<Buffer> gradients;
  std::vector<Buffer> slopes;  ///< These are for the element steps that give a value.
};

/// Some rows of a batch.
struct RowBlock {
  Index first = 0;
  Index rows = 0;
  const float* parameters = nullptr;  ///< They are one row in the layout of `Parameters`.
  RandomKey random;                   ///< Its sequence is ignored.
  /// Whether the whole of a prediction is this one row, which has a quicker product.
  bool is_single_row = false;
};

/// One thread's buffers, and the passes over them.
class BlockNetwork {
 public:
  /// The network is for training if it is given `kept`. Both must outlive it.
  BlockNetwork(Parameters& layout, Index block_rows, KeptRows* kept = nullptr,
               const VectorKernels& kernels = vector_kernels());

  /// Gives a block's part of a value. The caller fills value 0.
  View value(const RowBlock& block, Value value) const { return values_[value].of(block); }
  /// Gives the gradient at a value, and the caller fills the one that the loss takes. After
  /// `backward`, the gradient at a product's output is the one before its element steps.
  View gradient(const RowBlock& block, Value value) const { return gradients_[value].of(block); }

  /// Runs the nodes before the loss in training, and otherwise all of them.
  void forward(const RowBlock& block, std::size_t first_stage = 0);
  /// Runs the first stage, which must be a product, for only some of its units. The first of them
  /// is a multiple of `widest_vector`.
  void forward_units(const RowBlock& block, Index first, Index end) {
    forward_product(block, stages_[0], first, end);
  }
  void backward(const RowBlock& block);
  /// Gives what a general stage's primitive runs on, until the next call.
  PrimitivePass pass_of(Stream& stream, const RowBlock& block, const BlockStage& stage);

 private:
  /// The rows of one block, or of the whole batch.
  struct Place {
    View view;
    bool holds_batch = false;

    View of(const RowBlock& block) const;
  };

  /// Says how a stage's gradient reaches one of its inputs.
  enum class Flow : std::uint8_t { none, writes, adds };

  Place make_place(Value value, std::vector<Buffer>* kept);
  void plan_backward();
  Strided<const float> parameter(const RowBlock& block, const BlockStage& stage,
                                 std::size_t index) const;
  ElementBlock elements_of(const RowBlock& block, const BlockStage& stage) const;
  void forward_product(const RowBlock& block, const BlockStage& stage, Index first_unit,
                       Index end_unit);
  void backward_product(const RowBlock& block, const BlockStage& stage, Flow flow,
                        const BlockStage* to_undo);
  void backward_other(const RowBlock& block, const BlockStage& stage, std::size_t input, Flow flow);
  const BlockStage* steps_undone_by(const BlockStage& product) const;

  const VectorKernels& kernels_;
  Parameters& layout_;
  const Graph& graph_ = layout_.graph();
  Index block_rows_;
  KeptRows* kept_;
  std::vector<BlockStage> stages_ = fuse_stages(graph_, kept_ != nullptr);
  Stream stream_{Device::cpu(), Threads{1}};
  std::vector<Buffer> buffers_;
  std::vector<Place> values_{graph_.widths.size()};
  std::vector<Place> gradients_{graph_.widths.size()};
  std::vector<Place> slopes_{graph_.widths.size()};
  /// A gradient that is to be added to a value's is first written here.
  std::vector<Place> spares_{graph_.widths.size()};
  std::vector<std::vector<Flow>> flows_{graph_.nodes.size()};
  std::vector<std::vector<ConstView>> node_inputs_{graph_.nodes.size()};
  std::vector<std::vector<ConstView>> node_parameters_{graph_.nodes.size()};
};

}  // namespace matchstick::detail

#include "layers/internal/block_network.hpp"

namespace matchstick::detail {

Buffer padded_rows(Index rows, Index columns) {
  return {Device::cpu(), Scalar::float32, rows, padded_pitch(columns)};
}

View BlockNetwork::Place::of(const RowBlock& block) const {
  View rows = view;
  rows.rows = block.rows;
  if (holds_batch) rows.data = strided(view).at(block.first, 0);
  return rows;
}

BlockNetwork::BlockNetwork(Parameters& layout, Index block_rows, KeptRows* kept,
                           const VectorKernels& kernels)
    : kernels_(kernels), layout_(layout), block_rows_(block_rows), kept_(kept) {
  std::vector<Buffer>* const kept_values = kept != nullptr ? &kept->values : nullptr;
  values_[0] = make_place(0, kept_values);
  for (const BlockStage& stage : stages_) {
    values_[stage.output] = make_place(stage.output, kept_values);
    node_inputs_[stage.node].resize(graph_.nodes[stage.node].inputs.size());
    for (const View& view : layout.views(stage.node, layout.flat())) {
      node_parameters_[stage.node].emplace_back(view);
    }
  }
  if (kept != nullptr) plan_backward();
}

BlockNetwork::Place BlockNetwork::make_place(Value value, std::vector<Buffer>* kept) {
  const Index width = graph_.widths[value];
  const bool is_kept = kept != nullptr && !(*kept)[value].view().empty();
  Buffer& buffer =
      is_kept ? (*kept)[value] : buffers_.emplace_back(padded_rows(block_rows_, width));
  return {buffer.view().slice_columns(0, width), is_kept};
}

void BlockNetwork::plan_backward() {
  for (const BlockStage& stage : stages_) {
    if (!stage.needs_gradient) continue;
    gradients_[stage.output] = make_place(stage.output, &kept_->gradients);
    if (stage.steps.needs_slopes()) {
      slopes_[stage.output] = make_place(stage.output, &kept_->slopes);
    }
  }
  // The last stage to read a value writes its gradient, and the earlier ones add to that.
  std::vector<bool> written(graph_.widths.size());
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    for (const Value input : graph_.nodes[stage->node].inputs) {
      const Flow flow = gradients_[input].view.empty() ? Flow::none
                        : written[input]               ? Flow::adds
                                                       : Flow::writes;
      flows_[stage->node].push_back(flow);
      written[input] = true;
      if (flow == Flow::adds && stage->kind == BlockStage::Kind::general) {
        spares_[input] = make_place(input, nullptr);
      }
    }
  }
}

Strided<const float> BlockNetwork::parameter(const RowBlock& block, const BlockStage& stage,
                                             std::size_t index) const {
  const auto [offset, pitch] = layout_.range(stage.node).slots[index];
  return {block.parameters + offset, pitch};
}

PrimitivePass BlockNetwork::pass_of(Stream& stream, const RowBlock& block,
                                    const BlockStage& stage) {
  std::vector<ConstView>& inputs = node_inputs_[stage.node];
  std::vector<ConstView>& parameters = node_parameters_[stage.node];
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = value(block, graph_.nodes[stage.node].inputs[i]);
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    parameters[i].data = parameter(block, stage, i).data;
  }
  return {stream, inputs, value(block, stage.output), parameters, kept_ != nullptr, block.random};
}

ElementBlock BlockNetwork::elements_of(const RowBlock& block, const BlockStage& stage) const {
  const Value input =
      stage.kind == BlockStage::Kind::product ? stage.output : graph_.nodes[stage.node].inputs[0];
  ElementBlock elements{stage.steps,
                        strided(value(block, input)),
                        strided(value(block, stage.output)),
                        strided(slopes_[stage.output].of(block)),
                        block.first,
                        graph_.widths[stage.output]};
  elements.steps.random.seed = block.random.seed;
  elements.steps.random.step = block.random.step;
  return elements;
}

void BlockNetwork::forward(const RowBlock& block, std::size_t first_stage) {
  for (const BlockStage& stage : std::span(stages_).subspan(first_stage)) {
    if (stage.kind == BlockStage::Kind::product) {
      forward_product(block, stage, 0, graph_.widths[stage.output]);
    } else if (stage.kind == BlockStage::Kind::elements) {
      const ElementBlock elements = elements_of(block, stage);
      kernels_.apply_steps(elements, {0, 0, block.rows, elements.width});
    } else {
      graph_.nodes[stage.node].primitive->forward(pass_of(stream_, block, stage));
    }
  }
}

void BlockNetwork::forward_product(const RowBlock& block, const BlockStage& stage, Index first_unit,
                                   Index end_unit) {
  const Value input = graph_.nodes[stage.node].inputs[0];
  const ElementBlock elements = elements_of(block, stage);
  const auto apply = [&](const Region& done) {
    kernels_.apply_steps(elements, {done.row, first_unit + done.column, done.rows, done.columns});
  };
  (block.is_single_row ? kernels_.multiply_one_row : kernels_.multiply)(
      {.c = elements.output.from(0, first_unit),
       .a = strided(value(block, input)),
       .b = parameter(block, stage, 0).transposed().from(0, first_unit),
       .rows = block.rows,
       .columns = end_unit - first_unit,
       .depth = graph_.widths[input],
       .bias = parameter(block, stage, 1).at(0, first_unit),
       .skips_zeros = true,
       .finish = stage.steps.empty() ? RegionVisitor() : RegionVisitor(&apply)});
}

/// Gives the stage before a product, if the product gives all of its gradient. Its element steps
/// are then undone on each part of that gradient as it is computed.
const BlockStage* BlockNetwork::steps_undone_by(const BlockStage& product) const {
  if (product.kind != BlockStage::Kind::product || product.node == 0) return nullptr;
  const BlockStage& before = *(&product - 1);
  const bool is_only_reader =
      graph_.nodes[product.node].inputs[0] == before.output && graph_.uses_of(before.output) == 1;
  return is_only_reader && !before.steps.empty() ? &before : nullptr;
}

void BlockNetwork::backward(const RowBlock& block) {
  const BlockStage* undone = nullptr;
  for (auto next = stages_.rbegin(); next != stages_.rend(); ++next) {
    const BlockStage& stage = *next;
    if (!stage.needs_gradient) continue;
    if (!stage.steps.empty() && undone != &stage) {
      const ElementBlock elements = elements_of(block, stage);
      kernels_.undo_steps(elements, strided(gradient(block, stage.output)),
                          {0, 0, block.rows, elements.width});
    }
    undone = steps_undone_by(stage);
    for (std::size_t i = 0; i < flows_[stage.node].size(); ++i) {
      const Flow flow = flows_[stage.node][i];
      if (flow == Flow::none) continue;
      if (stage.kind == BlockStage::Kind::product) {
        backward_product(block, stage, flow, undone);
      } else {
        backward_other(block, stage, i, flow);
      }
    }
  }
}

void BlockNetwork::backward_product(const RowBlock& block, const BlockStage& stage, Flow flow,
                                    const BlockStage* to_undo) {
  const Value input = graph_.nodes[stage.node].inputs[0];
  const Strided<float> to = strided(gradient(block, input));
  const ElementBlock elements = to_undo != nullptr ? elements_of(block, *to_undo) : ElementBlock();
  const auto undo = [&](const Region& region) { kernels_.undo_steps(elements, to, region); };
  kernels_.multiply({.c = to,
                     .a = strided(gradient(block, stage.output)),
                     .b = parameter(block, stage, 0),
                     .rows = block.rows,
                     .columns = graph_.widths[input],
                     .depth = graph_.widths[stage.output],
                     .adds_to_c = flow == Flow::adds,
                     .skips_zeros = true,
                     .finish = to_undo != nullptr ? RegionVisitor(&undo) : RegionVisitor()});
}

void BlockNetwork::backward_other(const RowBlock& block, const BlockStage& stage, std::size_t input,
                                  Flow flow) {
  const Node& node = graph_.nodes[stage.node];
  const View total = gradient(block, node.inputs[input]);
  View part = gradient(block, stage.output);
  if (stage.kind == BlockStage::Kind::general) {
    const View to = flow == Flow::adds ? spares_[node.inputs[input]].of(block) : total;
    node.primitive->backward(pass_of(stream_, block, stage), input, part, to);
    part = to;
  }
  if (part.data == total.data) return;
  for (Index row = 0; row < block.rows; ++row) {
    kernels_.sum_rows(strided(total).at(row, 0), strided(part).from(row, 0), 1, total.columns,
                      flow == Flow::adds);
  }
}

}  // namespace matchstick::detail

#pragma once

#include <functional>
#include <matchstick/kernels/buffer.hpp>

#include "kernels/internal/encodings.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// Looks a point up in a trained table, at each level of a grid.
class HashGrid final : public Primitive {
 public:
  explicit HashGrid(const GridLayout& grid) : grid_(grid) {}

  std::shared_ptr<const Primitive> tuned(const Tuning& tuning) const override {
    if (!tuning.with_gradients) return nullptr;
    auto own = std::make_shared<HashGrid>(grid_);
    own->sums_ = Buffer(tuning.device, Scalar::float64, grid_.table_rows, grid_.features);
    own->squares_ = Buffer(tuning.device, Scalar::float64, 1, grid_.output_width());
    return own;
  }

  bool needs_precise_inputs() const override { return true; }

  std::vector<ParameterShape> parameters() const override {
    return {{"table", {grid_.table_rows, grid_.features}}};
  }

  void initialize(Stream& stream, std::span<const View> parameters,
                  const RandomKey& random) const override {
    ops::random_uniform(stream, parameters[0], random, -1e-4, 1e-4);
  }

  void forward(const PrimitivePass& pass) const override {
    grid_features(pass.stream, grid_, pass.output, pass.inputs[0], pass.parameters[0]);
  }

  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    grid_backward(pass.stream, grid_, input_gradient, pass.inputs[0], pass.parameters[0],
                  output_gradient);
  }

  void parameter_gradients(const PrimitivePass& pass, ConstView output_gradient,
                           std::span<const View> gradients) const override {
    View squares = squares_.view();
    squares.scalar = arithmetic_of(output_gradient.scalar);  // The buffer has room for either type.
    grid_table_gradient(pass.stream, grid_, gradients[0], pass.inputs[0], output_gradient,
                        {sums_.view(), squares});
  }

  /// Each expression has a column for each output, so that the trace doesn't grow with the levels.
  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> parameters) const override {
    const Expression table = parameters[0].traced();
    const Expression hashed = by_level(&Level::hashed);
    std::vector<double> first_features(grid_.output_width());
    for (Index i = 0; i < std::ssize(first_features); ++i) {
      first_features[i] = static_cast<double>(
          Index{grid_.levels[i / grid_.features].first_row} * grid_.features + i % grid_.features);
    }
    std::vector<Expression> lowest;
    std::vector<Expression> fractions;
    for (Index d = 0; d < grid_.dimensions; ++d) {
      const Expression position = pick(inputs[0], {d}) * by_level(&Level::resolution);
      const Expression whole =
          floor(clamp(where(is_nan(position), 0, position), -max_grid_position, max_grid_position));
      lowest.push_back(cast(whole, ValueType::index));
      fractions.push_back(position - whole);
    }
    Expression total = 0;
    for (int corner = 0; corner < 1 << grid_.dimensions; ++corner) {
      Expression weight = 1;
      Expression sum = 0;
      Expression hash = 0;
      for (int d = 0; d < grid_.dimensions; ++d) {
        const int upper = corner >> d & 1;
        const Expression term = (lowest[d] + upper) *
                                by_level([d](const Level& level) { return level.multipliers[d]; });
        sum = sum + term;
        hash = hash ^ term;
        weight = weight * (upper == 1 ? fractions[d] : 1 - fractions[d]);
      }
      const Expression mask = by_level(&Level::row_mask);
      const Expression row = (sum & mask) + ((hash & mask) - (sum & mask)) * hashed;
      total = total + weight * gather(table, row * grid_.features + Expression(first_features));
    }
    return total;
  }

 private:
  using Level = GridLayout::Level;

  /// Makes a constant that has, for each output, a number of that output's level.
  template <class Field>
  Expression by_level(const Field& field) const {
    std::vector<double> values(grid_.output_width());
    for (Index i = 0; i < std::ssize(values); ++i)
      values[i] = std::invoke(field, grid_.levels[i / grid_.features]);
    return Expression(std::move(values));
  }

  GridLayout grid_;
  mutable Buffer sums_;  ///< These two are the `GridScratch` of a network that has gradients.
  mutable Buffer squares_;
};

}  // namespace matchstick::detail::primitive

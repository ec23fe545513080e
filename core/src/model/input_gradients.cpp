#include "core/src/model/input_gradients.hpp"

#include "core/src/model/evaluator.hpp"
#include "kernels/internal/streams.hpp"

namespace matchstick::detail {
namespace {

/// Appends the derivative of each of a column's features by its raw value. The features are linear
/// in pieces, or nearly so, and a narrow central difference gives the mean of the two slopes where
/// a value lies on a bin's edge. A gap, a category and a date's calendar have none.
void add_feature_derivatives(std::vector<double>& derivatives, const Input& input, double value) {
  const double step = std::max(input.scale != 0 ? 1e-6 / input.scale : 1, 1e-14 * std::abs(value));
  const feature::Filled<double> below{value - step, false};
  const feature::Filled<double> above{value + step, false};
  input.for_each_feature([&]<class Formula>(const Formula& formula, auto... parameters) {
    double derivative = 0;
    if constexpr (Formula::is_continuous) {
      derivative = input.weight_of(formula) *
                   (formula(above, parameters...) - formula(below, parameters...)) /
                   (above.value - below.value);
    }
    derivatives.push_back(std::isnan(value) ? 0 : derivative);
  });
}

/// The derivatives of a block of rows' predictions, by the chain rule through the decoding, the
/// network and the encoding.
class Differentiator {
 public:
  Differentiator(Parameters& parameters, const Preprocessor& preprocessor, Index max_rows)
      : parameters_(parameters),
        preprocessor_(preprocessor),
        network_(parameters, {.max_rows = max_rows, .with_gradients = true, .with_loss = false}),
        inputs_(network_.make_inputs(max_rows)) {}

  /// Writes the derivatives of these rows of the table to `out`.
  void write(float* out, const Table& table, std::span<const Index> rows) {
    const Index count = std::ssize(rows);
    const Index width = parameters_.graph().inputs();
    const Index outputs = parameters_.graph().outputs();
    const View inputs = inputs_.view.slice_rows(0, count);
    copy_across(stream_, inputs, preprocessor_.encode_inputs(table, rows, Threads{1}).view());
    std::vector<double> by_raw_value;
    for (const Index row : rows) {
      for (Index i = 0; i < table.columns(); ++i)
        add_feature_derivatives(by_raw_value, preprocessor_.inputs[i], table(row, i));
    }

    const Index members = parameters_.flat().rows;
    std::vector<double> mean_outputs(count * outputs);
    std::vector<double> sums(count * columns_ * table.columns());
    for (Index member = 0; member < members; ++member) {
      network_.use_parameters(parameters_.flat(member));
      network_.forward(stream_, {inputs});
      const std::vector<float> values = download(network_.outputs(stream_, {inputs}));
      for (Index i = 0; i < count * outputs; ++i)
        mean_outputs[i] += values[i] / static_cast<double>(members);
      for (Index column = 0; column < columns_; ++column) {
        const std::vector<float> by_input =
            gradient_of(decoding_of(preprocessor_, outputs, column).output, inputs);
        for (Index i = 0; i < count * width; ++i) {
          sums[(i / width * columns_ + column) * table.columns() + sources_[i % width]] +=
              by_input[i] * by_raw_value[i];
        }
      }
    }
    for (Index i = 0; i < std::ssize(sums); ++i) {
      const Index prediction = i / table.columns();
      const Decoding how = decoding_of(preprocessor_, outputs, prediction % columns_);
      const double output = mean_outputs[prediction / columns_ * outputs + how.output];
      const bool is_clamped = output < how.low || output > how.high;
      out[i] =
          is_clamped ? 0 : static_cast<float>(sums[i] / how.divisor / static_cast<double>(members));
    }
  }

 private:
  std::vector<float> download(ConstView view) {
    std::vector<float> values(view.size());
    copy_across(stream_, {values.data(), view.rows, view.columns}, view);
    return values;
  }

  /// Gives one output's gradient at the network's inputs, after a forward pass.
  std::vector<float> gradient_of(Index output, ConstView inputs) {
    const View start = network_.output_gradient(inputs.rows);
    ops::fill(stream_, start, 0);
    ops::fill(stream_, start.slice_columns(output, 1), 1);
    network_.backward_pass(stream_, {inputs}, /*with_parameters=*/false);
    return download(network_.input_gradient(inputs.rows));
  }

  /// Gives the raw column of each of the network's inputs.
  std::vector<Index> source_columns() const {
    std::vector<Index> sources;
    for (Index column = 0; const Input& input : preprocessor_.inputs)
      sources.insert(sources.end(), input.width(), column++);
    return sources;
  }

  Parameters& parameters_;
  const Preprocessor& preprocessor_;
  Stream stream_{parameters_.flat().device};
  Network network_;
  Network::Padded inputs_;
  Index columns_ = std::ssize(preprocessor_.output_names());
  std::vector<Index> sources_ = source_columns();
};

}  // namespace

std::vector<float> input_gradients(Parameters& parameters, const Preprocessor& preprocessor,
                                   ConstView rows) {
  const Table table = table_of(rows, "input_gradients: the rows", preprocessor.missing);
  const Index per_row = std::ssize(preprocessor.output_names()) * table.columns();
  const Index block = std::clamp<Index>(
      table.rows, 1, rows_scored_at_once(parameters.architecture(), parameters.flat().device));
  const std::vector<Index> all = all_rows(table.rows);
  std::vector<float> derivatives(table.rows * per_row);
  Differentiator differentiator(parameters, preprocessor, block);
  for (Index first = 0; first < table.rows; first += block) {
    differentiator.write(derivatives.data() + first * per_row, table,
                         std::span(all).subspan(first, std::min(block, table.rows - first)));
  }
  return derivatives;
}

}  // namespace matchstick::detail

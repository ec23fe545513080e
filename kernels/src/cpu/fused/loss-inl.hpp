// The loss of a block of rows, by the functor that `compute_loss` runs.

namespace matchstick::detail::HWY_NAMESPACE {

/// Goes through a row of a few columns, which takes less time than starting a vector loop would.
struct ShortRow {
  static constexpr Index max_columns = 16;
  Index columns;

  static bool leads() { return true; }

  template <class Visit>
  void each(const Visit& visit) const {
    for (Index column = 0; column < columns; ++column) visit(column);
  }

  template <class Term>
  auto keep(const Term& term) const {
    std::array<float, max_columns> kept{};
    each([&](Index column) { kept[column] = term(column); });
    return [kept](Index column) { return kept[column]; };
  }

  template <class Term>
  float sum(const Term& term) const {
    float total = 0;
    each([&](Index column) { total += term(column); });
    return total;
  }

  template <class Term>
  float max(const Term& term) const {
    float top = -INFINITY;
    each([&](Index column) { top = std::max(top, term(column)); });
    return top;
  }
};

/// Goes through a row with no loop and no branch, so that the compiler can give each row a lane of
/// a vector. Any columns past the row's end must repeat its last one.
template <int... Columns>
struct UnrolledRow {
  std::array<float, sizeof...(Columns)> counts;  ///< It is 1 within the row, and 0 past its end.

  template <class Term>
  static auto keep(const Term& term) {
    return [kept = std::array{term(Columns)...}](int column) { return kept[column]; };
  }

  template <class Term>
  float sum(const Term& term) const {
    return (... + (counts[Columns] * term(Columns)));
  }

  template <class Term>
  float max(const Term& term) const {
    float top = -INFINITY;
    ((top = term(Columns) > top ? term(Columns) : top), ...);
    return top;
  }
};

/// A softmax's exponentials would take a tenth of a small network's step, one row at a time.
template <int... Columns>
HWY_NOINLINE HWY_FLATTEN void cross_entropy_by_lanes(const LossFormula& formula,
                                                     const LossOperands& operands,
                                                     Index batch_rows) {
  constexpr int width = widest_vector;
  const Index rows = operands.outputs.rows;
  const auto columns = static_cast<int>(operands.outputs.columns);
  const loss::CrossEntropy<float> cross_entropy(formula.settings, columns);
  const Matrix<const float> outputs(operands.outputs);
  const Matrix<const std::int32_t> classes(operands.targets);
  const Matrix<const float> weights(operands.weights);
  const Matrix<double> row_losses(operands.row_losses);
  const Matrix<float> gradient(operands.gradient);
  const UnrolledRow<Columns...> group{{(Columns < columns ? 1.0F : 0.0F)...}};
  const float inverse_rows = 1 / static_cast<float>(batch_rows);

  alignas(64) float logits[sizeof...(Columns)][width] = {};
  alignas(64) float targets[sizeof...(Columns)][width];
  alignas(64) float slopes[sizeof...(Columns)][width];
  alignas(64) float losses[width];
  alignas(64) int labels[width] = {};
  for (Index first = 0; first < rows; first += width) {
    const Index count = std::min<Index>(width, rows - first);
    for (Index lane = 0; lane < count; ++lane) {
      ((logits[Columns][lane] =
            outputs.data[(first + lane) * outputs.row_stride + std::min(Columns, columns - 1)]),
       ...);
      labels[lane] = classes(first + lane, 0);
    }
    for (int column = 0; column < int{sizeof...(Columns)}; ++column) {
      for (int lane = 0; lane < width; ++lane) {
        targets[column][lane] = ClassTargets<float, int>(labels[lane], columns)(column);
      }
    }
    const auto compute = [&](int lane) {
      cross_entropy.row(
          group, [&](int column) { return logits[column][lane]; },
          [&](int column) { return targets[column][lane]; },
          [&](float loss, const auto& slope) {
            losses[lane] = loss;
            ((slopes[Columns][lane] = slope(Columns)), ...);
          });
    };
    for (int lane = 0; lane < width; ++lane) compute(lane);
    for (Index lane = 0, row = first; lane < count; ++lane, ++row) {
      const float weight = operands.weights.empty() ? 1 : weights(row, 0);
      row_losses.set(row, 0, row_losses(row, 0) + weight * losses[lane]);
      float* const to = gradient.data + row * gradient.row_stride;
      ((to[Columns] = weight * inverse_rows * slopes[Columns][lane]), ...);
    }
  }
}

template <class Group>
HWY_NOINLINE HWY_FLATTEN void loss_of_rows(const LossFormula& formula, const LossOperands& operands,
                                           Index batch_rows) {
  const ConstView outputs = operands.outputs;
  LossFunctor<float, float, RowLoss<float>, /*MayScale=*/false> functor(formula, operands,
                                                                        batch_rows);
  // The compiler now knows these strides, and so loads whole vectors.
  functor.outputs.column_stride = functor.gradient.column_stride = 1;
  for (Index row = 0; row < outputs.rows; ++row) functor(Group{outputs.columns}, row);
}

void block_loss(const LossFormula& formula, const LossOperands& operands, Index batch_rows) {
  const Index columns = operands.outputs.columns;
  auto loop =
      columns <= ShortRow::max_columns ? loss_of_rows<ShortRow> : loss_of_rows<CpuThreadGroup>;
#if defined(MATCHSTICK_HAS_VECTOR_MATH) && HWY_TARGET != HWY_SCALAR
  static_assert(
      std::is_same_v<std::tuple_element_t<0, loss::All<float>>, loss::CrossEntropy<float>>);
  if (formula.index == 0 && operands.targets.scalar == Scalar::int32 && columns <= 10) {
    loop = columns <= 4 ? cross_entropy_by_lanes<0, 1, 2, 3>
                        : cross_entropy_by_lanes<0, 1, 2, 3, 4, 5, 6, 7, 8, 9>;
  }
#endif
  loop(formula, operands, batch_rows);
}

}  // namespace matchstick::detail::HWY_NAMESPACE

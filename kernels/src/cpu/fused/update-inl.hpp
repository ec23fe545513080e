// The optimizer's update of a region of parameters.

namespace matchstick::detail::HWY_NAMESPACE {

template <class Rule>
HWY_FLATTEN void update_by(const UpdateBlock& block, Index rows, Index columns) {
  const Rule rule(block.rule);
  const StepState state = block.state;
  const float weight_decay = block.decays ? static_cast<float>(block.rule.weight_decay) : 0;
  const Index pitch = block.parameters.row_stride;
  constexpr Index rows_ahead = 2;
  for (Index row = 0; row < rows; ++row) {
    const float* const gradients = block.gradients.at(row, 0);
    float* const values = block.parameters.at(row, 0);
    float* const first = block.first_moments + row * pitch;
    float* const second = Rule::has_second_moment ? block.second_moments + row * pitch : first;
    if (row + rows_ahead < rows + block.rows_after) {
      for (Index i = rows_ahead * pitch; i < rows_ahead * pitch + columns; i += widest_vector) {
        prefetch_to_write(values + i);
        prefetch_to_read(first + i);
        prefetch_to_read(second + i);
      }
    }
#pragma omp simd
    for (Index i = 0; i < columns; ++i) {
      Parameter parameter{values[i], gradients[i], first[i], second[i], weight_decay};
      rule(parameter, state);
      values[i] = parameter.value;
      first[i] = parameter.first_moment;
      if constexpr (Rule::has_second_moment) second[i] = parameter.second_moment;
    }
  }
}

void update(const UpdateBlock& block, Index rows, Index columns) {
  (block.rule.kind == UpdateRule::Kind::sgd ? update_by<Sgd> : update_by<Adam>)(block, rows,
                                                                                columns);
}

}  // namespace matchstick::detail::HWY_NAMESPACE

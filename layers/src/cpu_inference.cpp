#include "layers/internal/cpu_inference.hpp"

#include <algorithm>

namespace matchstick::detail {

CpuInference::CpuInference(Parameters& layout)
    : layout_(layout),
      block_rows_(std::clamp<Index>((Index{1} << 22) / std::ranges::max(layout.graph().widths), 1,
                                    BlockProduct<float>::max_rows)) {
  networks_.emplace_back(layout_, block_rows_);
}

void CpuInference::run(Stream& stream, ConstView parameters, ConstView inputs, View outputs,
                       View before_loss) {
  constexpr Index multiplications_per_thread = 1'000'000;
  constexpr Index fewest_rows = 16;
  const Index rows = inputs.rows;
  const Index most_parts =
      std::min(rows / fewest_rows, rows * parameters.columns / multiplications_per_thread);
  ThreadPool& threads = threads_of(stream);
  const Index parts = most_parts > 1 ? std::min<Index>(most_parts, threads.size()) : 1;
  while (std::ssize(networks_) < parts) networks_.emplace_back(layout_, block_rows_);

  const auto gather = vector_kernels().gather;
  const Graph& graph = layout_.graph();
  const Strided<const float> from{static_cast<const float*>(inputs.data), inputs.row_stride};
  threads.divide(parts, 1, [&](Index part, Index /*end*/) {
    const FlushSubnormals flush;
    BlockNetwork& network = networks_[part];
    RowBlock block{.parameters = static_cast<const float*>(parameters.data),
                   .is_single_row = rows == 1};
    const auto copy_out = [&](View to, Value value) {
      gather(strided(to).from(block.first, 0), strided(network.value(block, value)), nullptr,
             block.rows, to.columns);
    };
    const Index end = rows * (part + 1) / parts;
    for (block.first = rows * part / parts; block.first < end; block.first += block.rows) {
      block.rows = std::min(block_rows_, end - block.first);
      gather(strided(network.value(block, 0)), from.from(block.first, 0), nullptr, block.rows,
             inputs.columns);
      network.forward(block);
      copy_out(outputs, graph.nodes.size());
      if (!before_loss.empty()) copy_out(before_loss, graph.nodes_before_loss);
    }
  });
}

}  // namespace matchstick::detail

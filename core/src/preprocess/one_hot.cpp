#include "core/src/preprocess/one_hot.hpp"

#include <algorithm>

namespace matchstick::detail {

void OneHotLayout::expand(View inputs, ConstView stored, ConstView order) const {
  for (Index row = 0; row < inputs.rows; ++row) {
    const Index source = order.empty() ? row : order.at<std::int32_t>(row, 0);
    const float* value = static_cast<const float*>(stored.data) + source * stored.row_stride;
    float* out = static_cast<float*>(inputs.data) + row * inputs.row_stride;
    std::fill_n(out, width, 0.0F);
    for (const auto& [count, chosen] : choices) {
      if (count == 0) {
        *out = *value;
      } else if (*value >= 0) {
        out[static_cast<Index>(*value)] = chosen;
      }
      ++value;
      out += std::max<Index>(count, 1);
    }
  }
}

}  // namespace matchstick::detail

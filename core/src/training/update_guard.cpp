#include "core/src/training/update_guard.hpp"

namespace matchstick::detail {

template <class T>
BackedUp<T> UpdateGuard::with_backup(View array) {
  Buffer& backup = backups_.emplace_back(learner_.stream().device(), scalar_of<T>, 1, array.size());
  return {static_cast<T*>(array.data), static_cast<T*>(backup.view().data), array.size()};
}

UpdateGuard::UpdateGuard(Learner& learner)
    : learner_(learner),
      rollback_{with_backup<float>(learner.parameters().flat()),
                with_backup<float>(learner.optimizer().first_moments()),
                with_backup<float>(learner.optimizer().second_moments()),
                with_backup<double>(learner.engine().losses().rows()),
                static_cast<float*>(verdict_.view().data),
                static_cast<double*>(undone_.view().data),
                learner.optimizer().gradient_peaks(0)} {}

UpdateGuard::Undone UpdateGuard::undone() {
  std::array<double, 2> counts{};
  transfer(learner_.stream(), {counts.data(), 1, 2}, undone_.view());
  learner_.stream().synchronize();
  return {counts[0], counts[1]};
}

void UpdateGuard::set_undone(const Undone& counts) {
  const std::array values{counts.updates, counts.rows};
  transfer(learner_.stream(), undone_.view(), {values.data(), 1, 2});
  learner_.stream().synchronize();
}

}  // namespace matchstick::detail

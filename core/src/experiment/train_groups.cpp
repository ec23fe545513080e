#include "core/src/experiment/train_groups.hpp"

#include <algorithm>
#include <matchstick/kernels/detail/rounding.hpp>
#include <system_error>
#include <thread>

namespace matchstick::detail {

void train_groups(const Experiment& experiment, std::span<const Group> groups, Learner* learner,
                  Callbacks& callbacks, ResultSink& results) {
  std::atomic<std::size_t> next = 0;
  const auto take_groups = [&] {
    callbacks.halt_on_error([&] {
      for (std::size_t i = next++; i < groups.size(); i = next++) {
        // The first group trains even after a stop, so that `fit` always ends with a model.
        if (i > 0 && callbacks.stop_requested) return;
        const Group& group = groups[i];
        std::optional<Learner> own;
        train_epochs(learner != nullptr ? *learner : own.emplace(group.members, group.hardware),
                     group.start, callbacks, results);
      }
    });
  };
  // Ranks that run on the same cores divide them, but each may have a GPU of its own.
  const Index sharers = experiment.hardware[0].device.is_cuda() ? 1 : experiment.rank.core_sharers;
  const Index count =
      std::min(divide_up(experiment.concurrent_groups, sharers), std::ssize(groups));
  std::vector<std::jthread> threads;
  for (Index i = 1; i < count; ++i) {
    try {
      threads.emplace_back(take_groups);
    } catch (const std::system_error&) {
      break;  // A limit on threads or memory was reached. Fewer threads give the same results.
    }
  }
  take_groups();
}

}  // namespace matchstick::detail

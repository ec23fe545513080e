#pragma once

#include <matchstick/kernels/buffer.hpp>
#include <span>

#include "kernels/src/fused/plan.hpp"

namespace matchstick::detail::fused {

/// The kernels' launchers. The CUDA back end provides them.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Nothing if the card, or the code that was compiled for it, is older than sm_80.
  virtual std::optional<Card> card(Device device) const = 0;
  virtual void pack(Stream& stream, const Step& step, int members) const = 0;
  virtual void train(Stream& stream, const Plan& plan, const Step& step, int members) const = 0;
};

/// Set before main(), in programs that link the CUDA back end.
inline const Kernels* kernels = nullptr;

/// A plan's tables and working memory on the device, and the kernels of a run.
class Passes {
 public:
  /// It fills in the members' `packed` and `trace`. The stream must outlive it. `states` is on the
  /// device.
  Passes(Stream& stream, Plan plan, std::vector<Member> members, const StepState* states,
         bool classes);

  /// Brings the bf16 weights up to date with the parameters.
  void pack();
  /// Sets the rows of the steps that are enqueued from now on.
  void read_from(const Source& source);
  void enqueue_run(Index rows);

 private:
  Tile* add_tiles(Index count);
  template <class T>
  T* add_table(std::span<const T> table);

  Stream& stream_;
  Plan plan_;
  int members_;
  std::vector<Buffer> buffers_;
  Source* source_ = nullptr;
  Step step_{};
};

}  // namespace matchstick::detail::fused

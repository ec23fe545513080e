#include "apps/cli/interruption.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "apps/cli/commands.hpp"

namespace matchstick::cli {
namespace {

std::atomic<bool> signalled = false;

void handle_with(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
  if (std::signal(SIGHUP, handler) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // as under nohup
}

}  // namespace

void Interruption::exit_at_once() {
  std::signal(SIGPIPE, SIG_IGN);  // a run outlives the reader of its progress
  handle_with([](int /*number*/) { std::_Exit(interrupted); });
}

void Interruption::defer() {
  handle_with([](int /*number*/) { signalled = true; });
}

void Interruption::throw_if_signalled() {
  if (signalled) throw Interruption();
}

}  // namespace matchstick::cli

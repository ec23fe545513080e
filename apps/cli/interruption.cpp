#include "apps/cli/interruption.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "apps/cli/commands.hpp"

namespace matchstick::cli {
namespace {

std::atomic<bool> signalled = false;

void install_handler(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
  // A SIGHUP that is ignored, as under nohup, stays ignored.
  if (std::signal(SIGHUP, handler) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

}  // namespace

void Interruption::exit_at_once() {
  std::signal(SIGPIPE, SIG_IGN);  // A run must outlive the reader of its progress.
  install_handler([](int /*number*/) { std::_Exit(interrupted); });
}

void Interruption::defer() {
  install_handler([](int /*number*/) { signalled = true; });
}

void Interruption::throw_if_signalled() {
  if (signalled) throw Interruption();
}

}  // namespace matchstick::cli

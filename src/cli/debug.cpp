#include <fmt/format.h>

#include <cstdlib>
#include <iostream>

#ifdef MOONSTATE_HAS_LIBEDIT
#include <editline/readline.h>
#include <atomic>
#include <csignal>
#include "cli/console.hpp"
#endif

namespace moonstate::cli {
namespace {

std::atomic<Debugger*> interruptible = nullptr;

void interrupt_command(int signal) {
  std::signal(signal, interrupt_command);
  if (Debugger* debugger = interruptible)
    debugger->interrupt();  // NOLINT(*-signal-handler): it only sets a flag or a hook.
}

bool read_command(const std::string& prompt, std::string& line) {
  std::fflush(stdout);
  if (is_terminal(stdin)) {
#ifdef MOONSTATE_HAS_LIBEDIT
    const std::unique_ptr<char, decltype(&std::free)> typed(readline(prompt.c_str()), std::free);
    if (typed && !(line = typed.get()).empty()) add_history(typed.get());
    return typed != nullptr;
#else
    std::cout << prompt << std::flush;
#endif
  }
  if (!std::getline(std::cin, line)) return false;
  if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
  return true;
}

}  // namespace

int debug(const Arguments& arguments) {
  Console console(arguments);
  const bool is_scripted = !is_terminal(stdin);
  if (!is_scripted) fmt::print("Type `help` for the commands.\n");
  int status = console.has_failed_to_start ? failure : success;
  for (std::string line; read_command(fmt::format("tick {}> ", console.tick()), line);) {
    // At the prompt, Ctrl-C leaves as ever.
    interruptible = &console.debugger;
    const std::shared_ptr<void> restore(nullptr, [before = std::signal(SIGINT, interrupt_command)](void*) {
      std::signal(SIGINT, before);
      interruptible = nullptr;
    });
    try {
      if (!console.execute(line)) break;
    } catch (const std::exception& error) {
      say(full_text(error));
      if (is_scripted) status = failure;
    }
  }
  return status;
}

}  // namespace moonstate::cli

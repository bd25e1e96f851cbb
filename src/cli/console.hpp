#pragma once

#include <moonstate/debugger.hpp>
#include <span>

#include "cli/commands.hpp"

namespace moonstate::cli {

/// The commands of `moonstate debug`.
class Console {
 public:
  explicit Console(const Arguments& arguments);

  /// Returns false for `quit`. Throws Error for a command that fails.
  bool execute(std::string_view line);
  std::int64_t tick() const { return debugger.stop().tick; }

 private:
  struct Command {
    std::string_view name;
    std::string_view arguments;
    std::string_view help;
    std::function<void(Console&, const std::string&)> action;
  };
  static std::span<const Command> commands();

  Options make_options();
  void show(const Debugger::Stop& stop);
  Debugger::Call call() const { return {0, frame_}; }

  void step(const std::string& count);
  void back(const std::string& count);
  void go_to(const std::string& tick);
  void resume(const std::string& count);
  void why(const std::string& path);
  void add_break(const std::string& place);
  void watch(const std::string& path);
  void remove(const std::string& id);
  void where(const std::string& none);
  void choose_frame(const std::string& number);
  void locals(const std::string& none);
  void print(const std::string& expression);
  void set(const std::string& assignment);
  void emit(const std::string& event);
  void diff(const std::string& ticks);
  void tasks(const std::string& none);
  void when(const std::string& expression);
  void reload(const std::string& none);
  void save(const std::string& file);
  void record(const std::string& file);
  void timeline(const std::string& words);
  void help(const std::string& none);

  const Arguments& arguments_;
  std::size_t frame_ = 0;

 public:
  Debugger debugger;
  /// It then stands at the line that failed.
  bool has_failed_to_start = false;
};

}  // namespace moonstate::cli

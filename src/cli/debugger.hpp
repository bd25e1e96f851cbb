#pragma once

#include "cli/commands.hpp"

namespace moonstate::cli {

/// A game, its history and its input, under the commands of `moonstate debug`.
class Debugger {
 public:
  explicit Debugger(const Arguments& arguments);

  /// Returns false for `quit`. Throws Error for a command that fails.
  bool execute(std::string_view line);
  std::int64_t tick() const { return game_.current_tick(); }

 private:
  struct Command {
    std::string_view name;
    std::string_view arguments;
    std::string_view help;
    void (Debugger::*action)(const std::string&);
  };
  static std::span<const Command> commands();

  void step(const std::string& count);
  void back(const std::string& count);
  void go_to(const std::string& tick);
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

  Options make_options();
  void play_to(std::int64_t last);
  /// The state whose name an expression starts with, or else the top one.
  State state_for(std::string_view expression);
  /// Calls `look` at each kept tick from `first` to `last` until it returns true, then comes back.
  void visit(std::int64_t first, std::int64_t last, const std::function<bool()>& look);
  void note_change(const std::string& what);

  const Arguments& arguments_;
  Recording input_;
  /// What happened in each tick, for the timeline.
  std::map<std::int64_t, std::vector<std::string>> notes_;
  bool has_failed_ = false;
  Game game_;
  std::optional<History> history_;
};

}  // namespace moonstate::cli

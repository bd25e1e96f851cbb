#include "cli/console.hpp"
#include "base/printable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <climits>

namespace moonstate::cli {
namespace {

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(" \t\r") + 1));
}

std::pair<std::string, std::string> first_word(const std::string& text) {
  const std::size_t end = std::min(text.find_first_of(" \t"), text.size());
  return {text.substr(0, end), trimmed(std::string_view(text).substr(end))};
}

std::int64_t whole_number(const std::string& text) {
  std::int64_t number = -1;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ptr != text.data() + text.size() ||
      number < 0 || number > INT64_MAX / 4)
    throw Error(fmt::format("a whole number is expected, not '{}'", text));
  return number;
}

/// All of the text, less any quotes around it.
std::string file_name(const std::string& text) {
  return text.size() > 1 && text.front() == '"' && text.back() == '"' ? text.substr(1, text.size() - 2)
                                                                      : text;
}

}  // namespace

std::span<const Console::Command> Console::commands() {
  const auto move = [](Debugger::Stop (Debugger::*way)()) {
    return [way](Console& console, const std::string&) { console.show((console.debugger.*way)()); };
  };
  static const std::vector<Command> all = {
      {"step", "[N]", "play N ticks, or one", &Console::step},
      {"back", "[N]", "go back N ticks, or one", &Console::back},
      {"goto", "TICK", "go to that tick, back or forward", &Console::go_to},
      {"why", "PATH", "go to the line that last changed that value", &Console::why},
      {"break", "FILE:LINE [if EXPR]", "stop before that line", &Console::add_break},
      {"watch", "PATH", "stop before each line that changes that value", &Console::watch},
      {"delete", "[N]", "remove a breakpoint or a watch, or all", &Console::remove},
      {"continue", "[TICKS]", "go on to the next stop or error", &Console::resume},
      {"reverse", "", "go back to the last stop or error", move(&Debugger::reverse)},
      {"next", "", "one line forward in this function", move(&Debugger::next)},
      {"prev", "", "one line back in this function", move(&Debugger::prev)},
      {"into", "", "one line forward, into a call", move(&Debugger::into)},
      {"out", "", "forward out of this call", move(&Debugger::out)},
      {"where", "", "the calls that led here", &Console::where},
      {"frame", "N", "look from one of those calls", &Console::choose_frame},
      {"locals", "", "that call's locals and upvalues", &Console::locals},
      {"print", "EXPR", "show a Lua expression; looking never changes the game", &Console::print},
      {"set", "PATH = EXPR", "change a value now", &Console::set},
      {"emit", "EVENT [ARGS]", "add an input event to the next tick; ARGS are Lua values", &Console::emit},
      {"diff", "TICK [TICK]", "what changed from one tick to another, or to now", &Console::diff},
      {"tasks", "", "each waiting task, with its place and locals", &Console::tasks},
      {"when", "EXPR", "the first tick at which a Lua expression was true", &Console::when},
      {"reload", "", "read the scripts again, and carry the game over", &Console::reload},
      {"save", "FILE", "write a save", &Console::save},
      {"record", "FILE", "write the session so far, for `--replay`", &Console::record},
      {"timeline", "FILE.html PATH...", "write a page that plots those values over the ticks",
       &Console::timeline},
      {"help", "", "this list", &Console::help},
      {"quit", "", "leave", nullptr},
  };
  return all;
}

Options Console::make_options() {
  Options options = options_for(arguments_);
  options.on_error = [this](const ScriptError& error) {
    fmt::print("error at tick {}: {}\n", tick(), full_text(error));
  };
  options.on_notice = say_notice;
  return options;
}

Console::Console(const Arguments& arguments)
    : arguments_(arguments),
      debugger(Source::folder(path_of(arguments.game)), make_options(), debug_options_for(arguments)) {
  if (!arguments.replay.empty()) {
    resume("");
    return;
  }
  try {
    explain_refusal([&] { debugger.go_to(debugger.first_tick()); }, arguments);
  } catch (const ScriptError& error) {
    say(full_text(error));
    has_failed_to_start = true;
    resume("");
  }
}

bool Console::execute(std::string_view line) {
  const auto [name, rest] = first_word(trimmed(line));
  if (name.empty() || name.starts_with('#')) return true;
  const auto command = std::ranges::find(commands(), name, &Command::name);
  if (command == commands().end()) throw Error(fmt::format("unknown command '{}'; try `help`", name));
  const bool lacks_arguments =
      rest.empty() && !command->arguments.empty() && !command->arguments.starts_with('[');
  if (lacks_arguments || (!rest.empty() && command->arguments.empty()))
    throw Error(fmt::format("usage: {} {}", name, command->arguments));
  if (command->action) command->action(*this, rest);
  return command->action != nullptr;
}

void Console::help(const std::string& /*none*/) {
  for (const Command& command : commands())
    fmt::print("{:<28}{}\n", fmt::format("{} {}", command.name, command.arguments), command.help);
}

void Console::show(const Debugger::Stop& stop) {
  frame_ = 0;
  const std::string message = detail::printable_lines(stop.message);
  if (stop.file.empty())
    return fmt::print("tick {}{}\n", stop.tick, message.empty() ? "" : " (" + message + ")");
  fmt::print("tick {}, {}:{}\n    {}\n", stop.tick, detail::printable(stop.file), stop.line,
             detail::printable_lines(stop.text));
  if (!message.empty())
    fmt::print("{}{}\n", stop.reason == Debugger::Stop::Reason::error ? "error: " : "", message);
}

void Console::step(const std::string& count) { show(debugger.step(count.empty() ? 1 : whole_number(count))); }

void Console::back(const std::string& count) {
  show(debugger.go_to(std::max(tick() - (count.empty() ? 1 : whole_number(count)), debugger.first_tick())));
}

void Console::go_to(const std::string& tick) { show(debugger.go_to(whole_number(tick))); }

void Console::resume(const std::string& count) {
  show(debugger.resume(count.empty() ? std::nullopt : std::optional(whole_number(count))));
}

void Console::why(const std::string& path) {
  const Debugger::Stop stop = debugger.why(path, call());
  if (stop.message != debugger.stop().message)
    return fmt::print("{}\n", detail::printable_lines(stop.message));
  show(stop);
  if (stop.file.empty()) return;
  where("");
  locals("");
}

void Console::add_break(const std::string& place) {
  const std::size_t condition = std::min(place.find(" if "), place.size());
  const std::size_t colon = place.rfind(':', condition);
  if (colon == std::string::npos) throw Error("usage: break FILE:LINE [if EXPR]");
  const auto line = static_cast<int>(
      std::min<std::int64_t>(whole_number(trimmed(place.substr(colon + 1, condition - colon - 1))), INT_MAX));
  const auto added = debugger.add_breakpoint(file_name(place.substr(0, colon)), line,
                                             trimmed(place.substr(std::min(condition + 4, place.size()))));
  fmt::print("breakpoint {} at {}:{}{}\n", added.id, added.file, added.line,
             added.line == line ? "" : fmt::format(", moved there since line {} has no code", line));
}

void Console::watch(const std::string& path) {
  fmt::print("watch {} on {}\n", debugger.watch(path, call()), path);
}

void Console::remove(const std::string& id) {
  const std::int64_t number = id.empty() ? 0 : whole_number(id);
  if (number > INT_MAX || (number == 0 && !id.empty())) throw Error("there is no breakpoint or watch " + id);
  debugger.remove(static_cast<int>(number));
}

void Console::where(const std::string& /*none*/) {
  const std::vector<TaskInfo::Frame> frames = debugger.tasks()[0].frames;
  for (std::size_t i = 0; i < frames.size(); ++i)
    fmt::print("{}{} {}:{} in {}\n", i == frame_ ? '>' : ' ', i, detail::printable(frames[i].file),
               frames[i].line, detail::printable(frames[i].function));
  if (frames.empty()) fmt::print("no script is running; `tasks` lists those that wait\n");
}

void Console::choose_frame(const std::string& number) {
  const auto wanted = static_cast<std::size_t>(whole_number(number));
  if (wanted >= debugger.tasks()[0].frames.size())
    throw Error(fmt::format("there is no frame {}; `where` lists them", wanted));
  frame_ = wanted;
  where("");
}

void Console::locals(const std::string& /*none*/) {
  if (debugger.stop().file.empty())
    throw Error("no script is running; `tasks` has the locals of those that wait");
  for (const auto start : {Debugger::Place::Start::locals, Debugger::Place::Start::upvalues}) {
    for (const Debugger::Variable& each : debugger.children({call(), start}))
      fmt::print("    {} = {}{}\n", each.name, each.value,
                 start == Debugger::Place::Start::locals ? "" : "  (upvalue)");
  }
}

void Console::print(const std::string& expression) {
  fmt::print("{}\n", debugger.inspect({.call = call(), .expression = expression}).value);
}

void Console::set(const std::string& assignment) {
  if (assignment.find('=') == std::string::npos) throw Error("usage: set PATH = EXPR");
  debugger.set(assignment, call());
  frame_ = 0;
}

void Console::emit(const std::string& event) {
  const auto [name, values] = first_word(event);
  frame_ = 0;
  debugger.post(name, values);
  fmt::print("{} will be emitted at tick {}\n", name, tick() + 1);
}

void Console::diff(const std::string& ticks) {
  const auto [first, second] = first_word(ticks);
  const Snapshot before = debugger.snapshot(whole_number(first));
  const Snapshot after =
      debugger.snapshot(second.empty() ? std::min(tick(), debugger.last_tick()) : whole_number(second));
  const std::vector<Change> changes = moonstate::diff(before, after, {{"tick"}});
  changes.empty() ? fmt::print("no changes\n") : print_changes(changes, {});
}

void Console::tasks(const std::string& /*none*/) {
  const std::vector<TaskInfo> all = debugger.tasks();
  for (std::size_t number = 1; number < all.size(); ++number) {
    const TaskInfo& task = all[number];
    const std::string ticks =
        task.ticks ? fmt::format("{} more tick{}", *task.ticks, *task.ticks == 1 ? "" : "s") : "";
    fmt::print("task {} of {} waits {}{}{}\n", number, task.state,
               task.event ? "for '" + detail::printable(*task.event) + "'" : "",
               task.event && task.ticks ? " or " : "", ticks);
    for (const TaskInfo::Frame& frame : task.frames) {
      fmt::print("  {}:{} in {}\n", detail::printable(frame.file), frame.line,
                 detail::printable(frame.function));
      for (const auto& [name, value] : frame.locals) fmt::print("    {} = {}\n", name, value);
    }
  }
  if (all.size() == 1) fmt::print("no task is waiting\n");
}

void Console::when(const std::string& expression) {
  const std::optional<std::int64_t> found = debugger.when(expression);
  found ? fmt::print("first true at tick {}\n", *found)
        : fmt::print("never true from tick {} to {}\n", debugger.first_tick(), debugger.last_tick());
}

void Console::reload(const std::string& /*none*/) {
  frame_ = 0;
  for (const std::string& line : debugger.reload().lines()) fmt::print("{}\n", line);
  fmt::print("reloaded at tick {}\n", tick());
}

void Console::save(const std::string& file) {
  frame_ = 0;
  debugger.snapshot(debugger.step(0).tick).write(path_of(file_name(file)), arguments_.limits);
  fmt::print("saved tick {} to {}\n", tick(), file_name(file));
}

void Console::record(const std::string& file) {
  frame_ = 0;
  const Recording played = debugger.recording();
  write_file(path_of(file_name(file)), played.to_text());
  fmt::print("recorded {} event{} to {}\n", played.events.size(), played.events.size() == 1 ? "" : "s",
             file_name(file));
  for (const auto& [at, call] : played.calls) {
    if (call.kind == "gap") fmt::print("not in it: at tick {}, the host {}\n", at, call.name);
  }
}

}  // namespace moonstate::cli

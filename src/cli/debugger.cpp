#include "cli/debugger.hpp"
#include "tools/recordable.hpp"

#include <fmt/format.h>

#include <charconv>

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

std::span<const Debugger::Command> Debugger::commands() {
  static constexpr std::array<Command, 15> all = {{
      {"step", "[N]", "play N ticks, or one", &Debugger::step},
      {"back", "[N]", "go back N ticks, or one", &Debugger::back},
      {"goto", "TICK", "go to that tick, back or forward", &Debugger::go_to},
      {"print", "EXPR", "show a Lua expression; looking never changes the game", &Debugger::print},
      {"set", "PATH = EXPR", "change a value now", &Debugger::set},
      {"emit", "EVENT [ARGS]", "add an input event to the next tick; ARGS are Lua values", &Debugger::emit},
      {"diff", "TICK [TICK]", "what changed from one tick to another, or to now", &Debugger::diff},
      {"tasks", "", "each waiting task, with its place and locals", &Debugger::tasks},
      {"when", "EXPR", "the first tick at which a Lua expression was true", &Debugger::when},
      {"reload", "", "read the scripts again, and carry the game over", &Debugger::reload},
      {"save", "FILE", "write a save", &Debugger::save},
      {"record", "FILE", "write the input so far, for `run --input`", &Debugger::record},
      {"timeline", "FILE.html PATH...", "write a page that plots those values over the ticks",
       &Debugger::timeline},
      {"help", "", "this list", &Debugger::help},
      {"quit", "", "leave", nullptr},
  }};
  return all;
}

Options Debugger::make_options() {
  Options options = options_for(arguments_);
  options.waits_for_saves = true;
  options.on_error = [this](const ScriptError& error) {
    has_failed_ = true;
    notes_[tick()].push_back(fmt::format("error: {}", error.what()));
    fmt::print("error at tick {}: {}\n", tick(), full_text(error));
  };
  options.on_notice = [this](std::string_view message) { notes_[tick()].emplace_back(message); };
  return options;
}

Debugger::Debugger(const Arguments& arguments)
    : arguments_(arguments),
      input_(read_input(arguments)),
      game_(Source::folder(path_of(arguments.game)), make_options()) {
  arguments.load.empty() ? game_.start()
                         : load_first([&](const Snapshot& save) { return game_.restore(save); }, arguments);
  history_.emplace(game_, arguments.history_mib << 20);
}

bool Debugger::execute(std::string_view line) {
  const auto [name, rest] = first_word(trimmed(line));
  if (name.empty() || name.starts_with('#')) return true;
  const auto command = std::ranges::find(commands(), name, &Command::name);
  if (command == commands().end()) throw Error(fmt::format("unknown command '{}'; try `help`", name));
  const bool lacks_arguments =
      rest.empty() && !command->arguments.empty() && !command->arguments.starts_with('[');
  if (lacks_arguments || (!rest.empty() && command->arguments.empty()))
    throw Error(fmt::format("usage: {} {}", name, command->arguments));
  if (command->action != nullptr) (this->*command->action)(rest);
  return command->action != nullptr;
}

void Debugger::help(const std::string& /*none*/) {
  for (const Command& command : commands())
    fmt::print("{:<28}{}\n", fmt::format("{} {}", command.name, command.arguments), command.help);
}

void Debugger::play_to(std::int64_t last) {
  has_failed_ = false;
  // A script's load may turn the clock back, so ticks are counted.
  for (std::int64_t left = last - tick(); left > 0 && !has_failed_ && !game_.has_ended(); --left) {
    notes_.erase(notes_.upper_bound(tick()), notes_.end());
    input_.play_tick(game_);
    history_->record();
  }
  fmt::print("tick {}{}\n", tick(), game_.has_ended() ? " (the game has ended)" : "");
}

void Debugger::step(const std::string& count) { play_to(tick() + (count.empty() ? 1 : whole_number(count))); }

void Debugger::back(const std::string& count) {
  go_to(std::to_string(std::max(tick() - (count.empty() ? 1 : whole_number(count)), history_->first_tick())));
}

void Debugger::go_to(const std::string& tick) {
  const std::int64_t wanted = whole_number(tick);
  history_->seek(std::min(wanted, history_->last_tick()));
  play_to(wanted);
}

State Debugger::state_for(std::string_view expression) {
  for (std::size_t index = game_.depth(); index-- > 0;) {
    const std::string name = game_.state(index).name();
    if (expression.starts_with(name + ".") || expression.starts_with(name + "[")) return game_.state(index);
  }
  return game_.top();
}

void Debugger::print(const std::string& expression) {
  fmt::print("{}\n", state_for(expression).inspect(expression));
}

void Debugger::note_change(const std::string& what) {
  notes_.erase(notes_.upper_bound(tick()), notes_.end());
  notes_[tick()].push_back(what);
  history_->record();
}

void Debugger::set(const std::string& assignment) {
  if (assignment.find('=') == std::string::npos) throw Error("usage: set PATH = EXPR");
  try {
    state_for(assignment).execute(assignment);
  } catch (const Error&) {
    history_->seek(tick());
    throw;
  }
  note_change("set " + assignment);
}

void Debugger::emit(const std::string& event) {
  const auto [name, values] = first_word(event);
  nlohmann::json line = {
      {"tick", tick() + 1}, {"event", name}, {"args", nlohmann::json::parse(values, nullptr, false)}};
  if (!line["args"].is_array()) {
    // Each argument is wrapped, so that a nil keeps its place.
    const Value list =
        game_.top().evaluate(fmt::format("(function(...) local all = {{}} for i = 1, select('#', ...) do "
                                         "all[i] = {{ (select(i, ...)) }} end return all end)({})",
                                         values));
    if (!list.is_data()) throw Error("an event's arguments must be plain data");
    Values arguments;
    for (const nlohmann::json& wrapped : list.json())
      arguments.emplace_back(wrapped.empty() ? nlohmann::json() : wrapped[0]);
    line["args"] = detail::recordable(arguments);
  }
  input_.events.merge(Recording::parse(line.dump(), "emit").events);
  history_->record();
  fmt::print("{} will be emitted at tick {}\n", name, tick() + 1);
}

void Debugger::visit(std::int64_t first, std::int64_t last, const std::function<bool()>& look) {
  const std::int64_t now = tick();
  try {
    for (std::int64_t at = first; at <= last; ++at) {
      history_->seek(at);
      if (look()) break;
    }
  } catch (const Error&) {
    history_->seek(now);
    throw;
  }
  history_->seek(now);
}

void Debugger::diff(const std::string& ticks) {
  const auto [first, second] = first_word(ticks);
  std::vector<Snapshot> snapshots;
  for (const std::int64_t at : {whole_number(first), second.empty() ? tick() : whole_number(second)}) {
    visit(at, at, [&] {
      snapshots.push_back(game_.snapshot());
      return true;
    });
  }
  const std::vector<Change> changes = moonstate::diff(snapshots[0], snapshots[1], {{"tick"}});
  if (changes.empty()) {
    fmt::print("no changes\n");
  } else {
    print_changes(changes, {});
  }
}

void Debugger::tasks(const std::string& /*none*/) {
  int count = 0;
  for (std::size_t index = 0; index < game_.depth(); ++index) {
    for (const TaskInfo& task : game_.state(index).tasks()) {
      const std::string ticks =
          task.ticks ? fmt::format("{} more tick{}", *task.ticks, *task.ticks == 1 ? "" : "s") : "";
      fmt::print("task {} of {} waits {}{}{}\n", ++count, game_.state(index).name(),
                 task.event ? "for '" + *task.event + "'" : "", task.event && task.ticks ? " or " : "",
                 ticks);
      for (const TaskInfo::Frame& frame : task.frames) {
        fmt::print("  {}:{} in {}\n", frame.file, frame.line, frame.function);
        for (const auto& [name, value] : frame.locals) fmt::print("    {} = {}\n", name, value);
      }
    }
  }
  if (count == 0) fmt::print("no task is waiting\n");
}

void Debugger::when(const std::string& expression) {
  std::optional<std::int64_t> found;
  std::string last_error;
  bool ever_ran = false;
  visit(history_->first_tick(), history_->last_tick(), [&] {
    try {
      if (state_for(expression).evaluate("not not (" + expression + "\n)").as<bool>()) found = tick();
      ever_ran = true;
    } catch (const Error& error) {
      // What it looks at may not exist yet.
      last_error = error.what();
    }
    return found.has_value();
  });
  if (!ever_ran) throw Error(last_error);
  if (found) {
    fmt::print("first true at tick {}\n", *found);
  } else {
    fmt::print("never true from tick {} to {}\n", history_->first_tick(), history_->last_tick());
  }
}

void Debugger::reload(const std::string& /*none*/) {
  for (const std::string& line : game_.reload().lines()) fmt::print("{}\n", line);
  note_change("reload");
  fmt::print("reloaded at tick {}\n", tick());
}

void Debugger::save(const std::string& file) {
  game_.snapshot().write(path_of(file_name(file)), arguments_.limits);
  fmt::print("saved tick {} to {}\n", tick(), file_name(file));
}

void Debugger::record(const std::string& file) {
  Recording played{{input_.events.begin(), input_.events.upper_bound(tick() + 1)},
                   {input_.extras.begin(), input_.extras.upper_bound(tick() + 1)}};
  write_file(path_of(file_name(file)), played.to_text());
  fmt::print("recorded {} event{} to {}\n", played.events.size(), played.events.size() == 1 ? "" : "s",
             file_name(file));
  for (auto notes = notes_.begin(); notes != notes_.upper_bound(tick()); ++notes) {
    for (const std::string& note : notes->second) {
      if (note.starts_with("set ") || note == "reload")
        fmt::print("not in it: `{}` at tick {}, which is no input\n", note, notes->first);
    }
  }
}

}  // namespace moonstate::cli

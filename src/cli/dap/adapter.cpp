#include "cli/dap/adapter.hpp"

#include <fmt/format.h>
#include <utility>

#include "base/printable.hpp"

namespace moonstate::cli {

int dap(const Arguments& arguments) {
  Adapter(arguments).serve();
  return success;
}

Adapter::Adapter(Arguments arguments)
    : arguments_(std::move(arguments)), connection_([this] {
        const std::lock_guard guard(debugger_mutex_);
        if (debugger_) debugger_->interrupt();
      }) {}

void Adapter::serve() {
  for (;;) {
    // A tick may never end, and an editor asks for the threads before it can pause one.
    connection_.yields_to_any = is_running_;
    if (is_running_ && !connection_.has_request()) {
      run_on();
      continue;
    }
    connection_.yields_to_any = false;
    const std::optional<Json> request = connection_.take();
    if (!request) return;
    answer(*request);
    if (request->contains("command") && (*request)["command"] == "disconnect") return;
  }
}

void Adapter::answer(const Json& request) {
  const auto member = [&](const char* key) {
    return request.is_object() && request.contains(key) ? request[key] : Json();
  };
  const std::string command = member("command").is_string() ? member("command").get<std::string>() : "";
  Json response = {{"type", "response"},
                   {"request_seq", member("seq").is_number_integer() ? member("seq") : Json(0)},
                   {"command", command},
                   {"success", true}};
  try {
    if (command.empty()) throw Error("a request must be a JSON object with a `command`");
    response["body"] = perform(command, member("arguments").is_null() ? Json::object() : member("arguments"));
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    const bool is_malformed = dynamic_cast<const Json::exception*>(&error) != nullptr;
    response["success"] = false;
    response["message"] = is_malformed
                              ? fmt::format("bad arguments:{}", message.substr(message.find(']') + 1))
                              : std::string(message);
    response["body"] = Json::object();
    then_ = nullptr;
  }
  connection_.send(std::move(response));
  if (then_) std::exchange(then_, nullptr)();
}

Adapter::Json Adapter::perform(const std::string& command, const Json& arguments) {
  static const std::map<std::string, Handler> handlers = {
      {"initialize", &Adapter::initialize},
      {"launch", &Adapter::launch},
      {"configurationDone", &Adapter::finish_configuration},
      {"pause", &Adapter::pause},
      {"setBreakpoints", &Adapter::set_breakpoints},
      {"dataBreakpointInfo", &Adapter::describe_data},
      {"setDataBreakpoints", &Adapter::set_data_breakpoints},
      {"threads", &Adapter::list_threads},
      {"stackTrace", &Adapter::list_frames},
      {"scopes", &Adapter::list_scopes},
      {"variables", &Adapter::list_variables},
      {"evaluate", &Adapter::evaluate},
      {"exceptionInfo", &Adapter::describe_error}};
  static const std::map<std::string, Debugger::Stop (Debugger::*)()> moves = {
      {"next", &Debugger::next},
      {"stepIn", &Debugger::into},
      {"stepOut", &Debugger::out},
      {"stepBack", &Debugger::prev},
      {"reverseContinue", &Debugger::reverse}};
  if (const auto handler = handlers.find(command); handler != handlers.end())
    return (this->*handler->second)(arguments);
  if (const auto way = moves.find(command); way != moves.end()) {
    then_ = [this, &own = debugger(), way = way->second] { move([&] { return (own.*way)(); }); };
  } else if (command == "continue") {
    debugger();
    is_running_ = true;
    return {{"allThreadsContinued", true}};
  } else if (command == "terminate") {
    is_running_ = false;
    then_ = [this] { send_event("terminated"); };
  } else if (command != "disconnect" && command != "cancel" && command != "setExceptionBreakpoints") {
    throw Error(fmt::format("unknown request '{}'", command));
  }
  return Json::object();
}

Debugger& Adapter::debugger() {
  if (!debugger_) throw Error("no game has been launched");
  return *debugger_;
}

void Adapter::send_event(const char* name, Json body) {
  connection_.send({{"type", "event"}, {"event", name}, {"body", std::move(body)}});
}

void Adapter::send_output(const char* category, std::string_view line) {
  send_event("output", {{"category", category}, {"output", detail::printable_lines(line) + "\n"}});
}

Adapter::Json Adapter::initialize(const Json& arguments) {
  first_line_ = arguments.value("linesStartAt1", true) ? 1 : 0;
  Json abilities;
  for (const char* each :
       {"ConfigurationDoneRequest", "ConditionalBreakpoints", "DataBreakpoints", "StepBack",
        "EvaluateForHovers", "ExceptionInfoRequest", "TerminateRequest", "CancelRequest"})
    abilities[fmt::format("supports{}", each)] = true;
  return abilities;
}

Adapter::Json Adapter::launch(const Json& arguments) {
  if (debugger_) throw Error("a game has been launched already");
  if (!arguments.contains("game")) throw Error("`launch` needs `game`, the game's folder");
  Arguments chosen = arguments_;
  for (const auto& [key, text] : {std::pair("game", &chosen.game),
                                  {"input", &chosen.input},
                                  {"load", &chosen.load},
                                  {"replay", &chosen.replay}})
    *text = arguments.value(key, "");
  for (const auto& [key, number] : {std::pair("seed", &chosen.seed), {"ticks", &chosen.ticks}}) {
    if (arguments.contains(key)) *number = arguments[key].get<std::int64_t>();
  }
  if (chosen.ticks && (*chosen.ticks < 0 || *chosen.ticks > INT64_MAX / 4))
    throw Error("`ticks` must be 0 or more");
  stops_on_entry_ = arguments.value("stopOnEntry", false);

  Options options = options_for(chosen);
  options.print = [this](std::string_view line) { send_output("stdout", line); };
  options.on_error = [this](const ScriptError& error) { send_output("stderr", full_text(error)); };
  options.on_notice = [this](std::string_view notice) { send_output("console", notice); };
  auto launched = std::make_unique<Debugger>(Source::folder(path_of(chosen.game)), std::move(options),
                                             debug_options_for(chosen));
  root_ = std::filesystem::absolute(path_of(chosen.game)).lexically_normal();
  const std::lock_guard guard(debugger_mutex_);
  debugger_ = std::move(launched);
  // Only now can a breakpoint be checked against the game's files.
  then_ = [this] {
    send_event("initialized");
    if (is_configured_) finish_configuration({});
    if (then_) std::exchange(then_, nullptr)();
  };
  return Json::object();
}

Adapter::Json Adapter::finish_configuration(const Json& /*arguments*/) {
  is_configured_ = true;
  if (!debugger_ || std::exchange(has_begun_, true)) return Json::object();
  is_running_ = !stops_on_entry_;
  if (stops_on_entry_) then_ = [this] { move([&] { return debugger_->into(); }, "entry"); };
  return Json::object();
}

Adapter::Json Adapter::pause(const Json& /*arguments*/) {
  // An editor can show only a line, and so it goes on to one.
  if (is_running_)
    then_ = [this] {
      move([&] { return debugger_->stop().file.empty() ? debugger_->into() : debugger_->stop(); }, "pause");
    };
  return Json::object();
}

/// A few ticks at a time, so that requests are answered meanwhile.
void Adapter::run_on() {
  move([&] {
    constexpr std::int64_t ticks_at_a_time = 16;
    Debugger::Stop stop = debugger_->resume(ticks_at_a_time);
    is_running_ =
        stop.reason == Debugger::Stop::Reason::tick || stop.reason == Debugger::Stop::Reason::paused;
    return stop;
  });
}

void Adapter::move(const std::function<Debugger::Stop()>& way, const char* reason) {
  tasks_.reset();
  frames_.clear();
  places_.clear();
  offered_.clear();
  is_running_ = false;
  try {
    const Debugger::Stop stop = way();
    if (stop.reason == Debugger::Stop::Reason::end) return send_event("terminated");
    if (!is_running_) report_stop(stop, reason);
  } catch (const Error& error) {
    send_output("stderr", full_text(error));
    debugger_->last_tick() < debugger_->first_tick() ? send_event("terminated")
                                                     : report_stop(debugger_->stop(), "pause");
  }
}

void Adapter::report_stop(const Debugger::Stop& stop, const char* reason) {
  using enum Debugger::Stop::Reason;
  const char* own = stop.reason == breakpoint ? "breakpoint"
                    : stop.reason == change   ? "data breakpoint"
                    : stop.reason == error    ? "exception"
                                              : nullptr;
  Json body = {{"reason", own != nullptr          ? own
                          : reason != nullptr     ? reason
                          : stop.reason == paused ? "pause"
                          : stop.reason == start  ? "entry"
                                                  : "step"},
               {"description", fmt::format("Tick {}", stop.tick)},
               {"threadId", 1},
               {"allThreadsStopped", true}};
  if (!stop.message.empty()) body["text"] = stop.message;
  if (!stop.message.empty() && stop.reason != error) send_output("console", stop.message);
  if (stop.id != 0) body["hitBreakpointIds"] = {stop.id};
  send_event("stopped", std::move(body));
}

}  // namespace moonstate::cli

// The part of Adapter that sets stops and shows values.
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "cli/dap/adapter.hpp"

namespace moonstate::cli {
namespace {

/// An editor asks for the children of a larger table in pages.
constexpr std::size_t most_at_once = 100;

template <typename T>
const T& item_by_id(const std::vector<T>& items, const nlohmann::json& id, const char* what) {
  const auto number = id.get<std::int64_t>();
  if (number < 1 || number > std::ssize(items))
    throw Error(fmt::format("there is no {} {} at this stop", what, number));
  return items[static_cast<std::size_t>(number - 1)];
}

}  // namespace

Adapter::Json Adapter::set_breakpoints(const Json& arguments) {
  Debugger& own = debugger();
  const std::filesystem::path path = path_of(arguments.at("source").at("path").get<std::string>());
  const std::u8string relative = std::filesystem::weakly_canonical(path)
                                     .lexically_proximate(std::filesystem::weakly_canonical(root_))
                                     .generic_u8string();
  const std::string file(relative.begin(), relative.end());
  for (const int id : std::exchange(breakpoints_[file], {})) own.remove(id);
  Json results = Json::array();
  for (const Json& wanted : arguments.value("breakpoints", Json::array())) {
    const int line = std::clamp(wanted.at("line").get<int>(), 0, INT_MAX - 1) + 1 - first_line_;
    try {
      const Debugger::Breakpoint added = own.add_breakpoint(file, line, wanted.value("condition", ""));
      breakpoints_[file].push_back(added.id);
      results.push_back({{"verified", true}, {"id", added.id}, {"line", added.line - 1 + first_line_}});
      if (added.line != line)
        results.back()["message"] = fmt::format("moved here, since line {} has no code", line);
    } catch (const Error& error) {
      results.push_back({{"verified", false}, {"message", error.what()}});
    }
  }
  return {{"breakpoints", std::move(results)}};
}

Adapter::Json Adapter::describe_data(const Json& arguments) {
  const auto name = arguments.at("name").get<std::string>();
  Debugger::Place place{.call = call_in(arguments), .expression = name};
  if (arguments.value("variablesReference", 0) != 0) {
    place = place_in(arguments);
    const std::vector<Debugger::Variable> children = debugger().children(place);
    // Of two locals with one name, the later is the one in sight.
    const auto found = std::find_if(children.rbegin(), children.rend(),
                                    [&](const auto& child) { return child.name == name; });
    if (found == children.rend()) return {{"dataId", nullptr}, {"description", "there is no " + name}};
    place.steps.push_back(static_cast<std::size_t>(children.rend() - found) - 1);
  }
  const std::string id = std::to_string(++last_data_id_);
  offered_[id] = std::move(place);
  return {{"dataId", id}, {"description", name}, {"accessTypes", {"write"}}, {"canPersist", false}};
}

Adapter::Json Adapter::set_data_breakpoints(const Json& arguments) {
  Debugger& own = debugger();
  std::vector<std::string> wanted;
  for (const Json& each : arguments.at("breakpoints")) wanted.push_back(each.at("dataId").get<std::string>());
  std::erase_if(watches_, [&](const auto& watch) {
    if (std::ranges::count(wanted, watch.first) != 0) return false;
    own.remove(watch.second);
    return true;
  });
  Json results = Json::array();
  for (const std::string& id : wanted) {
    try {
      if (!watches_.contains(id) && !offered_.contains(id))
        throw Error("it was chosen at another stop; choose it again");
      if (!watches_.contains(id)) watches_.emplace(id, own.watch(offered_[id]));
      results.push_back({{"verified", true}, {"id", watches_[id]}});
    } catch (const Error& error) {
      results.push_back({{"verified", false}, {"message", error.what()}});
    }
  }
  return {{"breakpoints", std::move(results)}};
}

const std::vector<TaskInfo>& Adapter::tasks() {
  if (!tasks_) tasks_ = debugger_ && !is_running_ ? debugger_->tasks() : std::vector<TaskInfo>(1);
  return *tasks_;
}

Adapter::Json Adapter::list_threads(const Json& /*arguments*/) {
  Json threads = Json::array();
  for (const TaskInfo& task : tasks()) {
    const std::string wait =
        task.event ? "for " + *task.event : fmt::format("{} more", task.ticks.value_or(0));
    const std::string name =
        threads.empty() ? fmt::format("tick {}", debugger_ ? debugger_->stop().tick : 0)
                        : fmt::format("{}: {} waits {}", task.state,
                                      task.frames.empty() ? "a task" : task.frames.back().function, wait);
    threads.push_back({{"id", threads.size() + 1}, {"name", name}});
  }
  return {{"threads", std::move(threads)}};
}

Adapter::Json Adapter::list_frames(const Json& arguments) {
  const TaskInfo& task = item_by_id(tasks(), arguments.at("threadId"), "thread");
  const std::size_t first = arguments.value("startFrame", std::size_t{0});
  const std::size_t levels = arguments.value("levels", std::size_t{0});
  Json frames = Json::array();
  for (std::size_t i = first; i < task.frames.size() && (levels == 0 || i - first < levels); ++i) {
    const TaskInfo::Frame& frame = task.frames[i];
    frames_.push_back({static_cast<std::size_t>(&task - tasks().data()), i});
    frames.push_back({{"id", frames_.size()},
                      {"name", frame.function},
                      {"line", frame.line - 1 + first_line_},
                      {"column", 1},
                      {"source",
                       {{"name", frame.file},
                        {"path", detail::path_text((root_ / path_of(frame.file)).lexically_normal())}}}});
  }
  return {{"stackFrames", std::move(frames)}, {"totalFrames", task.frames.size()}};
}

Debugger::Call Adapter::call_in(const Json& arguments) const {
  return arguments.contains("frameId") && !arguments["frameId"].is_null()
             ? item_by_id(frames_, arguments["frameId"], "frame")
             : Debugger::Call();
}

const Debugger::Place& Adapter::place_in(const Json& arguments) const {
  return item_by_id(places_, arguments.at("variablesReference"), "value");
}

Adapter::Json Adapter::list_scopes(const Json& arguments) {
  using enum Debugger::Place::Start;
  Json scopes = Json::array();
  for (const auto& [name, start] :
       {std::pair("Locals", locals), {"Upvalues", upvalues}, {"Globals", globals}}) {
    places_.push_back({item_by_id(frames_, arguments.at("frameId"), "frame"), start});
    scopes.push_back(
        {{"name", name}, {"variablesReference", places_.size()}, {"expensive", start == globals}});
  }
  return {{"scopes", std::move(scopes)}};
}

Adapter::Json Adapter::json_of(const Debugger::Variable& variable, Debugger::Place place) {
  if (variable.children != 0) places_.push_back(std::move(place));
  Json json = {{"type", variable.type}, {"variablesReference", variable.children == 0 ? 0 : places_.size()}};
  if (variable.children > most_at_once) json["indexedVariables"] = variable.children;
  return json;
}

Adapter::Json Adapter::list_variables(const Json& arguments) {
  const Debugger::Place parent = place_in(arguments);
  std::size_t step = arguments.value("start", std::size_t{0});
  const std::size_t count = arguments.value("count", std::size_t{0});
  Json variables = Json::array();
  // Only a table that comes in pages is asked for by kind, and all of that is indexed.
  if (arguments.value("filter", "") == "named" && debugger().inspect(parent).children > most_at_once)
    return {{"variables", variables}};
  for (const Debugger::Variable& child : debugger().children(parent, step, count == 0 ? SIZE_MAX : count)) {
    Debugger::Place place = parent;
    place.steps.push_back(step++);
    variables.emplace_back(json_of(child, std::move(place)))
        .update({{"name", child.name}, {"value", child.value}});
  }
  return {{"variables", std::move(variables)}};
}

Adapter::Json Adapter::evaluate(const Json& arguments) {
  const Debugger::Place place{.call = call_in(arguments),
                              .expression = arguments.at("expression").get<std::string>()};
  if (constexpr std::string_view lead = "why ";
      place.expression.starts_with(lead) && arguments.value("context", "") == "repl") {
    const Debugger::Stop found = debugger().why(place.expression.substr(lead.size()), place.call);
    then_ = [this] { move([&] { return debugger_->stop(); }); };
    return {{"result", found.message}, {"variablesReference", 0}};
  }
  const Debugger::Variable variable = debugger().inspect(place);
  Json json = json_of(variable, place);
  json["result"] = variable.value;
  return json;
}

Adapter::Json Adapter::describe_error(const Json& /*arguments*/) {
  return {{"exceptionId", "error"}, {"description", debugger().stop().message}, {"breakMode", "unhandled"}};
}

}  // namespace moonstate::cli

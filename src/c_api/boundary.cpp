#include "c_api/boundary.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "base/path_text.hpp"

namespace moonstate::c_api {
namespace {

struct Outcome {
  bool lacks_memory = false;
  std::string message;
  std::string result;
  std::vector<Problem> problems;
  /// They point into `problems`.
  std::vector<moonstate_problem> views;
};

thread_local Outcome last_outcome;

constexpr moonstate_code code_of(Code code) {
  return static_cast<moonstate_code>(static_cast<int>(code) + 1);
}
static_assert(code_of(Code::not_arrived) == MOONSTATE_NOT_ARRIVED);

void note_outcome(std::string message, std::vector<Problem> problems) {
  Outcome next{.message = std::move(message), .problems = std::move(problems)};
  for (const Problem& each : next.problems)
    next.views.push_back({code_of(each.code), each.path.c_str(), each.file.c_str(), each.line,
                          each.message.c_str(), each.fix.c_str()});
  last_outcome = std::move(next);
}

moonstate_code note_plain_failure(moonstate_code code, const char* message) {
  note_outcome(message, {{.message = message}});
  last_outcome.views.front().code = code;
  return code;
}

moonstate_code note_exception() {
  try {
    throw;
  } catch (const ErrorAfterLoad& error) {
    note_outcome(error.what(), error.problems());
    return MOONSTATE_AFTER_LOAD;
  } catch (const Error& error) {
    note_outcome(error.what(), error.problems());
    return code_of(error.code());
  } catch (const BadArgument& error) {
    return note_plain_failure(MOONSTATE_BAD_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return note_plain_failure(MOONSTATE_OTHER, error.what());
  } catch (...) {
    return note_plain_failure(MOONSTATE_OTHER, "a callback threw something that is no std::exception");
  }
}

}  // namespace

moonstate_code succeed() noexcept {
  last_outcome = {};
  return MOONSTATE_OK;
}

moonstate_code succeed(LoadReport report) {
  std::string lines;
  for (const std::string& line : report.lines()) lines += (lines.empty() ? "" : "\n") + line;
  note_outcome(std::move(lines), std::move(report.problems));
  return MOONSTATE_OK;
}

moonstate_code succeed(std::string text, const char*& place) noexcept {
  last_outcome = {.result = std::move(text)};
  place = last_outcome.result.c_str();
  return MOONSTATE_OK;
}

moonstate_code note_failure() noexcept {
  try {
    return note_exception();
  } catch (const std::bad_alloc&) {
    last_outcome = {.lacks_memory = true};
    return MOONSTATE_NO_MEMORY;
  }
}

nlohmann::json json_in(const char* text, const char* name) {
  try {
    return text == nullptr ? nlohmann::json() : nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    throw BadArgument(fmt::format("`{}` is not JSON: {}", name, error.what()));
  }
}

std::string json_out(const nlohmann::json& data) {
  for (std::vector<const nlohmann::json*> left = {&data}; !left.empty();) {
    const nlohmann::json& value = *left.back();
    left.pop_back();
    if (value.is_number_float() && !std::isfinite(value.get<double>()))
      detail::fail("JSON has no way to write {}; read the value through Lua's API", value.get<double>());
    if (!value.is_structured()) continue;
    for (const nlohmann::json& part : value) left.push_back(&part);
  }
  return data.dump();
}

Values values_in(const char* text, const char* name) {
  if (text == nullptr) return {};
  const nlohmann::json list = json_in(text, name);
  if (!list.is_array()) throw BadArgument(fmt::format("`{}` must be a JSON array", name));
  Values values;
  for (const nlohmann::json& item : list) values.emplace_back(item);
  return values;
}

LoadOptions load_options_in(unsigned flags) {
  constexpr unsigned stale = MOONSTATE_DROP_STALE | MOONSTATE_RESTART_STALE;
  if ((flags & ~(stale | MOONSTATE_STRICT | MOONSTATE_KEEP_MISSING)) != 0)
    throw BadArgument("`flags` has an unknown flag");
  if ((flags & stale) == stale) throw BadArgument("stale tasks cannot be both dropped and restarted");
  LoadOptions options{.strict = (flags & MOONSTATE_STRICT) != 0};
  if ((flags & MOONSTATE_DROP_STALE) != 0) options.stale_tasks = StaleTasks::drop;
  if ((flags & MOONSTATE_RESTART_STALE) != 0) options.stale_tasks = StaleTasks::restart;
  if ((flags & MOONSTATE_KEEP_MISSING) != 0) options.missing = Missing::keep;
  return options;
}

std::filesystem::path path_in(const char* text, const char* name) {
  return detail::path_of(needed(text, name));
}

}  // namespace moonstate::c_api

const char* moonstate_message() {
  const auto& outcome = moonstate::c_api::last_outcome;
  return outcome.lacks_memory ? "not enough memory" : outcome.message.c_str();
}

size_t moonstate_problem_count() { return moonstate::c_api::last_outcome.views.size(); }

const moonstate_problem* moonstate_problem_at(size_t index) {
  return index < moonstate_problem_count() ? &moonstate::c_api::last_outcome.views[index] : nullptr;
}

#include <fmt/format.h>

#include <iomanip>
#include <iterator>
#include <sstream>

#include "cli/debugger.hpp"
#include "embedded/timeline_html.hpp"

namespace moonstate::cli {
namespace {

std::string timeline_page(const nlohmann::json& data) {
  std::string text;
  // With no `<` in it, a game's text cannot end the script element that holds it.
  for (const char letter : data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text.push_back(letter);
    }
  }
  constexpr std::string_view place = "/*DATA*/";
  return std::string(timeline_html).replace(timeline_html.find(place), place.size(), text);
}

}  // namespace

void Debugger::timeline(const std::string& words) {
  std::istringstream in(words);
  std::string file;
  in >> std::quoted(file);
  const std::vector<std::string> paths(std::istream_iterator<std::string>(in), {});
  if (paths.empty()) throw Error("usage: timeline FILE.html PATH...");
  nlohmann::json ticks = nlohmann::json::array();
  std::vector<bool> has_values(paths.size());
  std::optional<Snapshot> previous;
  visit(history_->first_tick(), history_->last_tick(), [&] {
    nlohmann::json entry = {{"tick", tick()}, {"marks", notes_[tick()]}, {"events", nlohmann::json::array()}};
    for (auto [event, end] = input_.events.equal_range(tick()); event != end; ++event)
      entry["events"].push_back(event->second.name + " " + event->second.arguments.dump());
    for (std::size_t i = 0; i < paths.size(); ++i) {
      try {
        const nlohmann::json value = state_for(paths[i]).evaluate(paths[i]).json();
        entry["values"][i] = value.is_structured() ? nlohmann::json(value.size()) : value;
        has_values[i] = has_values[i] || !value.is_null();
      } catch (const Error&) {
        entry["values"][i] = nullptr;
      }
    }
    try {
      const Snapshot now = game_.snapshot();
      entry["changes"] =
          previous ? render(moonstate::diff(*previous, now, {{"tick", "random"}}), {.max_changes = 30}) : "";
      previous = now;
    } catch (const Error& error) {
      entry["changes"] = error.what();
    }
    ticks.push_back(std::move(entry));
    return false;
  });
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!has_values[i]) throw Error(fmt::format("{} has no plain value at any tick", paths[i]));
  }
  write_file(path_of(file),
             timeline_page({{"game", game_.name()}, {"paths", paths}, {"ticks", std::move(ticks)}}));
  fmt::print("wrote {}\n", file);
}

}  // namespace moonstate::cli

#include <fmt/format.h>

#include <iomanip>
#include <iterator>
#include <sstream>

#include "cli/console.hpp"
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

void Console::timeline(const std::string& words) {
  std::istringstream in(words);
  std::string file;
  in >> std::quoted(file);
  const std::vector<std::string> paths(std::istream_iterator<std::string>(in), {});
  if (paths.empty()) throw Error("usage: timeline FILE.html PATH...");
  nlohmann::json ticks = nlohmann::json::array();
  std::vector<bool> has_values(paths.size());
  std::optional<Snapshot> previous;
  for (std::int64_t at = debugger.first_tick(); at <= debugger.last_tick(); ++at) {
    nlohmann::json entry = {
        {"tick", at}, {"marks", nlohmann::json::array()}, {"events", nlohmann::json::array()}};
    for (const std::string& note : debugger.notes(at)) {
      constexpr std::string_view lead = "event: ";
      note.starts_with(lead) ? entry["events"].push_back(note.substr(lead.size()))
                             : entry["marks"].push_back(note);
    }
    for (std::size_t i = 0; i < paths.size(); ++i) {
      try {
        const nlohmann::json value = debugger.value_at(at, paths[i]).json();
        entry["values"][i] = value.is_structured() ? nlohmann::json(value.size()) : value;
        has_values[i] = has_values[i] || !value.is_null();
      } catch (const Error&) {
        entry["values"][i] = nullptr;
      }
    }
    try {
      const Snapshot now = debugger.snapshot(at);
      entry["changes"] =
          previous ? render(moonstate::diff(*previous, now, {{"tick", "random"}}), {.max_changes = 30}) : "";
      previous = now;
    } catch (const Error& error) {
      entry["changes"] = error.what();
    }
    ticks.push_back(std::move(entry));
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!has_values[i]) throw Error(fmt::format("{} has no plain value at any tick", paths[i]));
  }
  write_file(path_of(file),
             timeline_page({{"game", debugger.game_name()}, {"paths", paths}, {"ticks", std::move(ticks)}}));
  fmt::print("wrote {}\n", file);
}

}  // namespace moonstate::cli

#include <moonstate/tools.hpp>

#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "json/codec.hpp"
#include "script/tasks/scheduler.hpp"

namespace moonstate {
namespace {

using detail::fail;

void parse_line(std::string_view text, Recording& recording) {
  constexpr int deepest = 200;
  nlohmann::json line;
  try {
    line = nlohmann::json::parse(text, [](int depth, auto, auto&) {
      if (depth > deepest) fail("it nests more than {} deep", +deepest);
      return true;
    });
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    fail("not JSON: {}", message.substr(message.find(": ") + 2));
  }
  if (!line.is_object()) fail(R"(a line must be an object such as {{"tick": 3, "event": "talk"}})");
  for (const auto& member : line.items()) {
    const std::vector<std::string> keys = {"tick", "event", "args", "extra"};
    if (std::ranges::count(keys, member.key()) == 0)
      fail("unknown key \"{}\"{}", member.key(), detail::suggestion(member.key(), keys));
  }
  const double tick = line["tick"].is_number() ? line["tick"].get<double>() : 0;
  if (tick < 1 || tick > 1e15 || tick != std::floor(tick)) fail("\"tick\" must be a whole number, 1 or more");
  if (line.contains("extra")) {
    if (!line["extra"].is_array()) fail("\"extra\" must be an array");
    recording.extras[static_cast<std::int64_t>(tick)] = line["extra"];
    if (line.size() == 2) return;
  }
  if (!line["event"].is_string()) fail("\"event\" must be a string");
  const auto event = line["event"].get<std::string>();
  if (detail::is_lifecycle_name(event)) fail("'{}' is a lifecycle name, and cannot be an event", event);
  if (line["args"].is_null()) line["args"] = nlohmann::json::array();
  if (!line["args"].is_array()) fail("\"args\" must be an array");
  recording.events.insert({static_cast<std::int64_t>(tick), {event, std::move(line["args"])}});
}

}  // namespace

Recording Recording::parse(std::string_view text, std::string_view label) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    fail("{}: it is UTF-16 text; save it as UTF-8", label);
  Recording recording;
  text = detail::without_byte_order_mark(text);
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
    if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
    detail::about(fmt::format("{}:{}", label, number), [&] { parse_line(line, recording); });
  }
  return recording;
}

std::string Recording::to_text() const {
  std::string text;
  auto extra = extras.begin();
  const auto add_extras_up_to = [&](std::int64_t last) {
    for (; extra != extras.end() && extra->first <= last; ++extra)
      text += fmt::format("{{\"tick\": {}, \"extra\": {}}}\n", extra->first, extra->second.dump());
  };
  for (const auto& [tick, event] : events) {
    try {
      add_extras_up_to(tick);
      text += fmt::format("{{\"tick\": {}, \"event\": {}, \"args\": {}}}\n", tick,
                          nlohmann::json(event.name).dump(), event.arguments.dump());
    } catch (const nlohmann::json::exception&) {
      fail("an event of tick {} holds text that is not UTF-8", tick);
    }
  }
  add_extras_up_to(INT64_MAX);
  return text;
}

void Recording::play_tick(Game& game) const {
  feed(game);
  const auto later = extras.upper_bound(game.current_tick() + 1);
  game.tick(later == extras.begin()
                ? Values()
                : Values(std::prev(later)->second.begin(), std::prev(later)->second.end()));
}

void Recording::feed(Game& game) const {
  const auto [first, last] = events.equal_range(game.current_tick() + 1);
  for (auto entry = first; entry != last; ++entry)
    game.post(entry->second.name, Values(entry->second.arguments.begin(), entry->second.arguments.end()));
}

}  // namespace moonstate

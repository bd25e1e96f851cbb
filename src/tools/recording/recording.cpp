#include <fmt/format.h>

#include <algorithm>
#include <moonstate/recording.hpp>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "game/runner.hpp"
#include "json/codec.hpp"
#include "tools/player.hpp"
#include "tools/recording/line.hpp"

namespace moonstate {

using detail::fail;
using detail::Line;

namespace {

void take_line(Line line, std::vector<Line>& lines) {
  const bool is_session = !lines.empty() && lines[0].kind == "header" && lines[0].value.contains("session");
  if (line.kind == "header" && !lines.empty()) fail("only the first line can give the seed or the session");
  if (line.kind != "undo") {
    if (is_session && line.tick < lines.back().tick) fail("its tick is before that of the line above");
    return lines.push_back(std::move(line));
  }
  const auto count = line.value.get<std::size_t>();
  if (!is_session || count >= lines.size()) fail("it undoes more lines than there are");
  lines.resize(lines.size() - count);
}

}  // namespace

Recording Recording::parse(std::string_view text, std::string_view label) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    fail("{}: it is UTF-16 text; save it as UTF-8", label);
  std::vector<Line> lines;
  text = detail::without_byte_order_mark(text);
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    const bool may_be_cut = text.empty() && !lines.empty() && lines[0].value.contains("session");
    text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
    if (line.find_first_not_of(" \t") == std::string_view::npos ||
        (may_be_cut && !nlohmann::json::accept(line)))
      continue;
    try {
      take_line(Line::parse(line), lines);
    } catch (const Error& error) {
      throw error.about(fmt::format("{}:{}", label, number));
    }
  }
  Recording recording;
  recording.label = label;
  for (const Line& line : lines) line.add_to(recording);
  return recording;
}

std::string Recording::to_text() const {
  std::vector<Line> lines;
  for (const auto& [tick, values] : extras) lines.push_back({tick, "extra", "", values});
  for (const auto& [tick, event] : events) lines.push_back({tick, "event", event.name, event.arguments});
  for (const auto& [tick, call] : calls)
    lines.push_back({tick, call.kind, call.name, call.value, call.state, call.script});
  for (const auto& [question, all] : answers) {
    for (const auto& [tick, answer] : all)
      lines.push_back(answer.failure.empty() ? Line{tick, "read", question, answer.value}
                                             : Line{tick, "read_failed", question, answer.failure});
  }
  for (const auto& [tick, line] : printed) lines.push_back({tick, "print", line});
  for (const auto& [tick, message] : errors) lines.push_back({tick, "error", message});
  for (const auto& [tick, sum] : checksums) lines.push_back({tick, "checksum", detail::hex_word(sum)});
  if (session) lines.push_back({last_tick, "end"});
  std::ranges::stable_sort(lines, {}, &Line::tick);
  std::string text = detail::header_of(*this);
  for (const Line& line : lines) text += line.to_text();
  return text;
}

void Recording::feed(Game& game) const {
  for (auto [entry, end] = events.equal_range(game.runner()->progress.turn + 1); entry != end; ++entry)
    game.post(entry->second.name, Values(entry->second.arguments.begin(), entry->second.arguments.end()));
}

void Recording::play_tick(Game& game) const {
  const std::unique_ptr<detail::Player> player = detail::Player::around(game);
  player->follow(*this, session.has_value());
  if (!game.runner()->has_started) player->begin();
  player->play_turn();
}

}  // namespace moonstate

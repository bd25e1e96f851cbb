#include <fstream>
#include <moonstate/tools.hpp>

#include "base/fail.hpp"
#include "base/path_text.hpp"
#include "tools/recordable.hpp"

namespace moonstate {
using detail::recordable;

nlohmann::json detail::recordable(const Values& values) {
  nlohmann::json list = nlohmann::json::array();
  for (const Value& value : values) {
    if (!value.is_data()) detail::fail("only plain data can be recorded");
    list.push_back(value.json());
  }
  const std::string text = list.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  if (nlohmann::json::parse(text) != list)
    detail::fail("{} cannot be recorded: JSON holds no infinity, no NaN and no text that is not UTF-8", text);
  return list;
}

Recorder::Recorder(Game& game, std::filesystem::path file) : game_(&game), file_(std::move(file)) {
  write(recording_, true);
}

void Recorder::write(const Recording& lines, bool anew) const {
  if (file_.empty() || (!anew && lines.events.empty() && lines.extras.empty())) return;
  std::ofstream out(file_, std::ios::binary | (anew ? std::ios::trunc : std::ios::app));
  if (!(out << lines.to_text()).flush())
    detail::fail_to_write(detail::path_text(file_), "write", {errno, std::generic_category()});
}

void Recorder::post(std::string event, Values arguments) {
  Recording::Event line{event, recordable(arguments)};
  recordable({event});
  game_->post(std::move(event), std::move(arguments));
  posted_.push_back(std::move(line));
}

void Recorder::tick(const Values& extra) {
  nlohmann::json values = recordable(extra);
  if (game_->has_ended()) return;
  const std::int64_t next = game_->current_tick() + 1;
  auto& [events, extras] = recording_;
  if (events.lower_bound(next) != events.end() || extras.lower_bound(next) != extras.end()) {
    events.erase(events.lower_bound(next), events.end());
    extras.erase(extras.lower_bound(next), extras.end());
    write(recording_, true);
  }
  Recording lines;
  for (const Recording::Event& event : posted_) lines.events.emplace(next, event);
  // As text, since JSON holds 1 and 1.0 equal.
  if (values.dump() != (extras.empty() ? "[]" : extras.rbegin()->second.dump()))
    lines.extras[next] = std::move(values);
  write(lines, false);
  posted_.clear();
  events.merge(lines.events);
  extras.merge(lines.extras);
  game_->tick(extra);
}

}  // namespace moonstate

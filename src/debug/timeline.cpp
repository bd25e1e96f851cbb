#include "debug/timeline.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "base/thinning.hpp"

namespace moonstate::detail {
namespace {

template <typename ByTurn>
void erase_after(ByTurn& all, std::int64_t turn) {
  all.erase(all.upper_bound(turn), all.end());
}

}  // namespace

Timeline::Timeline(const Source& source, Options options, DebugOptions debugging)
    : input(std::move(debugging.input)),
      host_(options),
      start_(std::move(debugging.start)),
      budget_(debugging.history_bytes),
      player_(Player::make(source, listening(std::move(options)), debugging.driver)),
      slot_undo_(host_.saves) {
  player_->follow(input);
  player_->playback.value().growing = &input;
  player_->playback->before_effect = [this] { slot_undo_.prepare(); };
  player_->on_note = [this](std::string_view note) { tell(note); };
  tracer_.emplace(*player_);
  if (input.session) answered_ = input.last_tick;
  first_ = start_ ? start_->tick() : input.session ? input.session->first_tick : 0;
  shown_ = {first_, 0};
  add_checkpoint(last_ = first_ - 1);
}

Options Timeline::listening(Options options) {
  options.waits_for_saves = true;
  options.seed = input.seed.value_or(options.seed);
  options.print = [this](std::string_view line) { add_output(Output::Kind::print, line); };
  options.on_error = [this](const ScriptError& error) {
    add_output(Output::Kind::error, error.what(), error.traceback());
  };
  options.on_notice = [this](std::string_view notice) { add_output(Output::Kind::notice, notice); };
  return options;
}

void Timeline::add_output(Output::Kind kind, std::string_view text, std::string traceback) {
  if (!tracer().is_ending_early())
    outputs.push_back({kind, std::string(text), std::move(traceback), tracer().count()});
}

void Timeline::tell(std::string_view notice) const {
  if (host_.on_notice) host_.on_notice(notice);
}

bool Timeline::run(std::int64_t turn, const Tracer::Listener& listener) {
  seek(turn - 1);
  at_.reset();
  outputs.clear();
  player_->playback.value().first_open = std::max(last_, answered_) + 1;
  player_->world().is_replaying = turn <= last_;
  const auto play = [&] {
    if (turn != first_) return player_->play_turn();
    if (!start_) return player_->begin();
    for (const std::string& line : player_->begin(*start_).lines()) add_output(Output::Kind::notice, line);
  };
  const bool has_ended = tracer().run(play, listener);
  if (slot_undo_.is_prepared()) {
    // It waits for the saves in the background.
    player_->world().list_slots();
    slot_undo_.note_changes(turn);
  }
  return has_ended;
}

void Timeline::show_output(std::int64_t turn, std::int64_t before) {
  if (turn < shown_.first) return;
  if (turn > shown_.first) shown_ = {turn, 0};
  for (std::size_t& next = shown_.second; next < outputs.size() && outputs[next].event < before;) {
    const Output& output = outputs[next++];
    if (output.kind == Output::Kind::print)
      host_.print ? host_.print(output.text) : fmt::print("{}\n", output.text);
    if (output.kind == Output::Kind::error && host_.on_error) host_.on_error({output.text, output.traceback});
    if (output.kind == Output::Kind::notice) tell(output.text);
  }
}

void Timeline::keep(std::int64_t turn) {
  if (turn <= last_) {
    if (!is_edited(turn)) at_ = turn;
    return;
  }
  // A save makes objects that its replay does not, and objects are known by the count of those before them.
  if (player_->playback.value().has_had_effects) run(turn);
  last_ = turn;
  for (const Output& output : outputs)
    (output.kind == Output::Kind::print   ? printed_
     : output.kind == Output::Kind::error ? errors_
                                          : notes_)
        .emplace(turn, output.text);
  if (player_->has_ended()) ended_at_ = turn;
  add_checkpoint(turn);
  if (is_on_trail_ && turn <= answered_ && !(start_ && turn == first_)) check_trail();
}

void Timeline::check_trail() {
  if (input.checksums.contains(last_)) at_.reset();
  const std::optional<Divergence> found = player_->check_trail();
  if (found) tell(fmt::format("the replay leaves its trail at tick {}: {}", found->tick, found->message));
  is_on_trail_ = !found;
}

void Timeline::add_checkpoint(std::int64_t turn) {
  checkpoints_[turn] = player_->checkpoint();
  kept_.insert(turn);
  at_ = turn;
  // With more, choosing one to drop would take longer than a small game's tick.
  constexpr std::size_t most_kept = 1000;
  if (kept_.size() <= most_kept && player_->checkpoint_bytes() <= budget_) return;
  // Several at a time, for the same reason.
  for (std::size_t least = kept_.size() / 64;; least -= least == 0 ? 0 : 1) {
    const auto needless =
        least_needed(kept_, [&](std::int64_t each) { return each == first_ || is_edited(each); });
    if (!needless) break;
    kept_.erase(*needless);
    checkpoints_.erase(*needless);
    if (least == 0 && player_->checkpoint_bytes() <= budget_) break;
  }
}

void Timeline::seek(std::int64_t turn) {
  if (turn < first_ - 1 || turn > last_)
    fail("tick {} is not in the history, which goes from {} to {}", turn, first_, last_);
  const auto start = std::prev(checkpoints_.upper_bound(turn));
  if (!at_ || *at_ < start->first || *at_ > turn) {
    player_->rollback(start->second);
    at_ = start->first;
  }
  while (*at_ < turn) {
    const std::int64_t next = *at_ + 1;
    if (!run(next)) fail("it was interrupted");
    at_ = next;
  }
}

void Timeline::forget_after(std::int64_t turn) {
  ++generation_;
  slot_undo_.undo_after(turn);
  erase_after(checkpoints_, turn);
  for (auto* turns : {&kept_, &edits_}) erase_after(*turns, turn);
  for (auto* lines : {&notes_, &printed_, &errors_}) erase_after(*lines, turn);
  erase_after(user_calls, turn);
  for (auto& entry : input.answers) erase_after(entry.second, std::max(turn, answered_));
  if (ended_at_ > turn) ended_at_ = INT64_MAX;
  if (at_ > turn) at_.reset();
  last_ = turn;
  shown_ = {turn + 1, 0};
  is_on_trail_ = false;
}

void Timeline::keep_edit(std::int64_t turn, std::string note) {
  forget_after(turn);
  edits_.insert(turn);
  notes_.emplace(turn, std::move(note));
  add_checkpoint(turn);
}

std::vector<std::string> Timeline::notes(std::int64_t turn) const {
  std::vector<std::string> all;
  for (auto [event, end] = input.events.equal_range(turn); event != end; ++event)
    all.push_back(
        fmt::format("event: {} {}", event->second.name,
                    event->second.arguments.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)));
  for (auto [error, end] = errors_.equal_range(turn); error != end; ++error)
    all.push_back("error: " + error->second);
  for (auto [note, end] = notes_.equal_range(turn); note != end; ++note) all.push_back(note->second);
  return all;
}

Recording Timeline::recording(std::int64_t turn) {
  Recording session = input;
  session.session = {player_->program().manifest().name, first_};
  session.last_tick = turn;
  // An event may be waiting for the next tick.
  erase_after(session.events, turn + 1);
  erase_after(session.extras, turn + 1);
  if (start_) {
    session.seed.reset();
    session.calls.erase(session.calls.begin(), session.calls.upper_bound(first_));
    session.events.erase(session.events.begin(), session.events.upper_bound(first_));
    const std::string bytes = start_->to_bytes(host_.limits);
    session.calls.insert(
        {first_, {"load", "", {{"save", nlohmann::json::binary({bytes.begin(), bytes.end()})}}}});
  } else if (!input.session) {
    session.seed = input.seed.value_or(host_.seed);
  }
  session.calls.insert(user_calls.begin(), user_calls.end());
  erase_after(session.calls, turn);
  for (auto& entry : session.answers) erase_after(entry.second, turn);
  session.printed = {printed_.begin(), printed_.upper_bound(turn)};
  session.errors = {errors_.begin(), errors_.upper_bound(turn)};
  session.checksums.clear();
  seek(turn);
  disturb();
  try {
    session.checksums[turn] = player_->checksum();
  } catch (const Error&) {  // NOLINT(*-empty-catch): a state that cannot be saved has none.
  }
  return session;
}

}  // namespace moonstate::detail

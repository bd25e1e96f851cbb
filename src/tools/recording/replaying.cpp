// The part of Player that follows a recording.
#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "graph/path.hpp"
#include "realm/inspect/scope.hpp"
#include "syntax/lexer.hpp"
#include "tools/player.hpp"
#include "tools/recording/line.hpp"

namespace moonstate::detail {
namespace {

Values values_in(const nlohmann::json& list) { return {list.begin(), list.end()}; }

Snapshot save_in(const Recording::Call& call, const Limits& limits) {
  const auto& bytes = call.value["save"].get_binary();
  return Snapshot::from_bytes(std::string(bytes.begin(), bytes.end()), limits);
}

/// The names and strings that a game's files spell.
std::vector<std::string> words_of(const Program& program) {
  std::set<std::string, std::less<>> words;
  for (const auto& handler : program.manifest().handlers) words.insert(handler.first);
  for (const std::string& path : program.paths()) {
    const auto file = program.file(path);
    for (const Token& token :
         file && file->failure().empty() ? tokenize(*program.text(path)) : std::vector<Token>()) {
      if (token.kind == Token::Kind::name || token.kind == Token::Kind::string)
        words.emplace(token.kind == Token::Kind::name ? token.text : token.contents());
    }
  }
  return {words.begin(), words.end()};
}

/// The first at which what happened differs from what the trail has; empty if none does.
std::string compare_lines(const std::multimap<std::int64_t, std::string>& trail, std::int64_t turn,
                          const std::vector<std::string>& lines, bool may_be_cut, std::string_view verb) {
  auto [expected, end] = trail.equal_range(turn);
  auto got = lines.begin();
  while (expected != end && got != lines.end() && is_same_print(expected->second, *got)) ++expected, ++got;
  if (expected == end && (got == lines.end() || may_be_cut)) return "";
  return fmt::format("the session {} {}, and the replay {}", verb,
                     expected == end ? "nothing" : spell_string(expected->second),
                     got == lines.end() ? "nothing" : spell_string(*got));
}

}  // namespace

void Player::follow(const Recording& recording, bool takes_tape) {
  if (recording.session && recording.session->game != program().manifest().name)
    fail(Code::other_game, "{}:1: it is a recording of another game: {}, not {}", recording.label,
         spell_string(recording.session->game), spell_string(program().manifest().name));
  recording_ = &recording;
  playback.emplace(world(), recording);
  if (takes_tape && world().tape != nullptr)
    fail("a session cannot be replayed in a game that is being recorded");
  if (takes_tape) world().tape = &*playback;
}

void Player::let_go_of_tape() noexcept {
  if (playback && world().tape == &*playback) world().tape = nullptr;
}

void Player::begin() {
  playback.value().rewind();
  world().seed = recording_->seed;
  world().progress.turn = recording_->session ? recording_->session->first_tick : 0;
  const auto first = recording_->calls.find(turn());
  const bool starts_by_load = !recording_->seed && first != recording_->calls.end() &&
                              recording_->calls.lower_bound(turn())->second.value.contains("save");
  if (!starts_by_load) start();
  make_calls();
}

LoadReport Player::begin(const Snapshot& save, std::optional<std::int64_t> turn) {
  playback.value().rewind();
  world().progress.turn = turn.value_or(save.tick());
  // What the session read at that tick was not read by this load.
  nlohmann::json known = nlohmann::json::object();
  for (const auto& [question, all] : recording_->answers) {
    if (const auto later = all.upper_bound(this->turn());
        later != all.begin() && !std::prev(later)->second.value.is_binary())
      known[question] = std::prev(later)->second.value;
  }
  const std::shared_ptr<void> reset(nullptr, [&](void*) { playback->resumed = nullptr; });
  if (recording_->session) playback->resumed = &known;
  return restore(save);
}

void Player::play_turn() {
  playback.value().rewind();
  const std::int64_t next = turn() + 1;
  for (auto [entry, end] = recording_->events.equal_range(next); entry != end; ++entry) {
    check_event(entry->second.name);
    post(entry->second.name, values_in(entry->second.arguments));
  }
  const auto later = recording_->extras.upper_bound(next);
  tick(later == recording_->extras.begin() ? Values() : values_in(std::prev(later)->second));
  if (turn() == next) make_calls();
}

void Player::make_calls() {
  for (auto [entry, end] = recording_->calls.equal_range(turn()); entry != end; ++entry) {
    const Recording::Call& call = entry->second;
    try {
      make_call(call);
    } catch (const ScriptError&) {
      throw;
    } catch (const Error& error) {
      // Any other call may have failed when it was recorded too. If it did not, the trail tells.
      const Error told =
          error.about(fmt::format("{}: the {} after tick {}", recording_->label, call.kind, entry->first));
      if (call.kind == "resume" || !has_started()) throw told;  // NOLINT(*-by-value*)
      note_once(told.what());
    }
  }
}

void Player::make_call(const Recording::Call& call) {
  const Options& options = world().options();
  const Values arguments = call.value.is_array() ? values_in(call.value) : Values();
  if (call.kind == "gap")
    return note_once(fmt::format("{}: the replay may go astray at tick {}, where the host {}",
                                 recording_->label, turn(), call.name));
  if (call.kind == "load") return void(restore(save_in(call, options.limits), load_options_in(call.value)));
  if (call.kind == "finish_saves") return finish_saves();
  if (call.kind == "assign") return Scope(realms()).assign(call.name);
  if (call.kind == "resume") {
    const std::size_t printed = playback.value().printed.size();
    const std::shared_ptr<void> reset(nullptr, [&](void*) { playback->resumed = nullptr; });
    playback->resumed = &call.value;
    restore(save_in(call, options.limits));
    return playback->printed.resize(printed);
  }
  if (call.kind == "host") {
    if (!options.save_host || !options.load_host) fail("this host has no `save_host` and `load_host`");
    return options.load_host(
        from_host("the host's data", [&] { return options.save_host().patch(call.value); }));
  }
  if (game() == nullptr) fail("only a Game has such a call");
  if (call.kind == "emit") return game()->emit(call.name, arguments);
  if (call.kind == "kept") return void(game()->call(game()->kept(call.name), arguments));
  State state = game()->state(call.state);
  if (call.kind == "dispatch") state.dispatch(call.name, arguments);
  if (call.kind == "call") state.call(call.script, call.name, arguments);
  if (call.kind == "set") state.set(call.name, arguments.at(0));
  if (call.kind == "execute") state.execute(call.name);
}

void Player::note_once(const std::string& note) {
  if (on_note && notes_.insert(note).second) on_note(note);
}

void Player::check_event(const std::string& event) {
  if (!on_note || is_awaited(event) || !checked_events_.insert(event).second) return;
  if (const std::vector<std::string> words = words_of(program()); !std::ranges::binary_search(words, event))
    on_note(fmt::format("{}: the event '{}' of tick {} reaches no script, and none spells it{}",
                        recording_->label, event, turn() + 1, suggestion(event, words)));
}

std::optional<Divergence> Player::check_trail() {
  if (!recording_->session) return std::nullopt;
  const auto sum = recording_->checksums.find(turn());
  // A crash may have cut the last tick short.
  const bool may_be_cut = turn() >= recording_->last_tick && sum == recording_->checksums.end();
  std::vector<std::string> errors;
  for (const ScriptError& error : playback.value().errors) errors.emplace_back(error.what());
  std::string found = compare_lines(recording_->errors, turn(), errors, may_be_cut, "failed with");
  if (found.empty() && recording_->session->has_prints)
    found = compare_lines(recording_->printed, turn(), playback->printed, may_be_cut, "printed");
  if (!found.empty()) return Divergence{turn(), found, {}};
  if (sum == recording_->checksums.end()) return std::nullopt;
  if (checksum() == sum->second) {
    last_agreed_ = turn();
    return std::nullopt;
  }
  return Divergence{turn(),
                    "the state is not the session's" +
                        (last_agreed_ < 0 ? "" : fmt::format(", as it was at tick {}", last_agreed_)),
                    {}};
}

}  // namespace moonstate::detail

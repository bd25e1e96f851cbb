#include <fmt/format.h>

#include <deque>

#include "tools/checks/trial.hpp"

namespace moonstate {

std::optional<Divergence> verify_rollback(const Source& source, const VerifyOptions& options,
                                          std::int64_t depth, const std::function<Options()>& make_options) {
  if (depth < 1) detail::fail("a rollback goes back 1 tick or more");
  // The second time, slots answer as they did the first.
  Recording input = options.input;
  detail::Trial game(source, make_options ? make_options() : Options(), options, input);
  if (!input.session) game->playback.value().growing = &input;
  game->on_note = options.on_note;
  game.begin();

  struct Past {
    detail::Player::Moment before;
    std::vector<std::string> printed;
  };
  std::deque<Past> past;
  for (std::int64_t played = 1; played <= options.ticks && !game->has_ended(); ++played) {
    if (std::ssize(past) == depth) past.pop_front();
    past.push_back({game->checkpoint(), {}});
    game->play_turn();
    past.back().printed = game.printed();
    const std::int64_t now = game->turn();
    game->playback->first_open = now + 1;
    // No peer could share what a clock says.
    std::erase_if(input.answers,
                  [&](const auto& entry) { return !input.session && entry.first.starts_with("os."); });
    const Snapshot expected = game->snapshot();

    game->rollback(past.front().before);
    std::optional<Divergence> found;
    try {
      game->resimulate([&] {
        for (auto turn = past.begin(); turn != past.end() && !found; ++turn) {
          game->play_turn();
          found = detail::compare_output(turn->printed, game.printed(), fmt::format("tick {}", game->turn()),
                                         "played again");
        }
      });
      if (!found)
        found = detail::compare_states(expected, game->snapshot(),
                                       fmt::format("played again from tick {}", now - std::ssize(past)));
    } catch (const Error& error) {
      found = {0, error.what(), {}};
    }
    if (options.on_progress) options.on_progress(played);
    if (found) return Divergence{now, std::move(found->message), std::move(found->changes)};
  }
  return std::nullopt;
}

}  // namespace moonstate

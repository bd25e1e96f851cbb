#include "tools/checks/trial.hpp"

namespace moonstate {

std::optional<Divergence> replay(const Source& source, const VerifyOptions& options,
                                 const std::function<Options()>& make_options) {
  if (!options.input.session)
    detail::fail("{}: it is no whole session, so it has no trail", options.input.label);
  detail::Trial game(source, make_options ? make_options() : Options(), options, options.input, true);
  game->on_note = options.on_note;
  game->begin();
  for (;; game->play_turn()) {
    if (auto found = game->check_trail()) return found;
    if (game->turn() >= options.input.last_tick) return std::nullopt;
    if (game->has_ended()) return Divergence{game->turn(), "the game has ended, and the session went on", {}};
  }
}

}  // namespace moonstate

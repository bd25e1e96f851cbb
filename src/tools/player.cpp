#include "tools/player.hpp"

namespace moonstate::detail {
namespace {

class GamePlayer final : public Player {
 public:
  GamePlayer(const Source& source, Options options) : game_(source, std::move(options)) {}

  void start() override { game_.start(); }
  LoadReport restore(const Snapshot& snapshot) override { return game_.restore(snapshot); }
  void post(const std::string& event, const Values& arguments) override { game_.post(event, arguments); }
  void tick(const Values& extra) override { game_.tick(extra); }
  std::int64_t current_tick() const override { return game_.current_tick(); }
  Snapshot snapshot() override { return game_.snapshot(); }
  std::uint64_t checksum() override { return game_.checksum(); }
  void finish_saves() override { game_.finish_saves(); }
  double tick_rate() const override { return game_.tick_rate(); }
  bool has_ended() const override { return game_.has_ended(); }
  Game* game() override { return &game_; }

 private:
  Game game_;
};

}  // namespace

std::unique_ptr<Player> Player::make(const Source& source, Options options,
                                     const std::optional<Driver>& driver) {
  if (driver) return make_engine_player(source, std::move(options), *driver);
  return std::make_unique<GamePlayer>(source, std::move(options));
}

void Player::play_tick(const Recording& input) {
  for (auto [entry, end] = input.events.equal_range(current_tick() + 1); entry != end; ++entry)
    post(entry->second.name, Values(entry->second.arguments.begin(), entry->second.arguments.end()));
  const auto later = input.extras.upper_bound(current_tick() + 1);
  tick(later == input.extras.begin()
           ? Values()
           : Values(std::prev(later)->second.begin(), std::prev(later)->second.end()));
}

}  // namespace moonstate::detail

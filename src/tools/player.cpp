#include "tools/player.hpp"

#include <algorithm>

#include "game/rollback/checkpoint.hpp"
#include "game/runner.hpp"
#include "script/tasks/scheduler.hpp"

namespace moonstate::detail {
namespace {

class GamePlayer final : public Player {
 public:
  GamePlayer(const Source& source, Options options)
      : own_(std::in_place, source, std::move(options)), game_(*own_), runner_(game_.runner()) {}
  explicit GamePlayer(Game& game) : game_(game), runner_(game.runner()) {}
  ~GamePlayer() override { let_go_of_tape(); }

  World& world() const override { return *runner_; }
  const Program& program() const override { return *runner_->program; }
  std::vector<Realm*> realms() const override {
    std::vector<Realm*> all;
    for (const auto& state : runner_->stack) all.push_back(state.get());
    return all;
  }
  Game* game() override { return &game_; }

  bool has_started() const override { return runner_->has_started; }
  bool has_ended() const override { return runner_->has_started && runner_->stack.empty(); }
  bool is_at_rest() const override { return runner_->has_game && runner_->is_at_rest(); }
  void start() override { game_.start(); }
  LoadReport restore(const Snapshot& snapshot, const LoadOptions& options) override {
    return game_.restore(snapshot, options);
  }
  void post(std::string event, Values arguments) override {
    game_.post(std::move(event), std::move(arguments));
  }
  void tick(const Values& extra) override { game_.tick(extra); }
  void finish_saves() override { game_.finish_saves(); }
  Snapshot snapshot() override { return game_.snapshot(); }
  std::uint64_t checksum() override { return game_.checksum(); }

  Moment checkpoint() override { return std::make_shared<Checkpoint>(take_checkpoint_as_it_is(*runner_)); }
  void rollback(const Moment& moment) override {
    game_.rollback(*static_cast<const Checkpoint*>(moment.get()));
  }
  std::size_t checkpoint_bytes() const override { return *runner_->checkpoint_bytes; }
  void resimulate(const std::function<void()>& ticks) override { game_.resimulate(ticks); }

 private:
  bool is_awaited(const std::string& event) override {
    if (runner_->stack.empty()) return true;
    bool is_so = false;
    protect(runner_->top().L(), [&](lua_State* L) { is_so = has_listener(L, event); });
    return is_so;
  }

  std::optional<Game> own_;
  Game& game_;
  std::shared_ptr<Runner> runner_;
};

}  // namespace

std::unique_ptr<Player> Player::make(const Source& source, Options options,
                                     const std::optional<Driver>& driver) {
  if (driver) return make_engine_player(source, std::move(options), *driver);
  return std::make_unique<GamePlayer>(source, std::move(options));
}

std::unique_ptr<Player> Player::around(Game& game) { return std::make_unique<GamePlayer>(game); }

}  // namespace moonstate::detail

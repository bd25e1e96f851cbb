#include "rollback/checkpoint.hpp"

#include "common/fail.hpp"
#include "game/state_image.hpp"

namespace moonstate {
namespace detail {

struct Moment {
  explicit Moment(Engine& its_engine)
      : engine(its_engine.shared_from_this()),
        tick(engine->tick),
        random(engine->random),
        program(engine->program),
        posted(engine->posted) {}
  Moment(const Moment&) = delete;
  Moment& operator=(const Moment&) = delete;
  /// It may be the last to hold a state that a load or a rollback has replaced.
  ~Moment() {
    const auto closes = [](const StateImage& image) {
      return image.state().use_count() == 1 && image.state()->is_replaced &&
             image.state()->may_have_destructors();
    };
    try {
      if (engine->has_game && std::ranges::any_of(states, closes))
        engine->keeping_host_data([&] { states.clear(); });
    } catch (...) {  // NOLINT(*-empty-catch): nobody has called who could hear of it.
    }
  }

  /// First, so that it outlives the states.
  std::shared_ptr<Engine> engine;
  std::int64_t tick = 0;
  Random random;
  std::shared_ptr<const Program> program;
  std::vector<Input> posted;
  std::optional<nlohmann::json> host;
  std::vector<StateImage> states;
  /// Takes the host's data out of the engine's count again.
  std::shared_ptr<void> host_bytes;
};

Checkpoint take_checkpoint(Engine& engine) {
  engine.expect_rest("take a checkpoint");
  engine.start();
  const Engine::Call call(engine);
  const auto moment = std::make_shared<Moment>(engine);
  std::size_t bytes = 0;
  if (engine.options().save_host)
    bytes = nlohmann::json::to_cbor(moment->host.emplace(engine.options().save_host())).size();
  for (const auto& state : engine.stack)
    bytes += moment->states.emplace_back(state, engine.checkpoint_bytes).host_bytes();
  *engine.checkpoint_bytes += bytes;
  moment->host_bytes = {nullptr, [tally = engine.checkpoint_bytes, bytes](void*) { *tally -= bytes; }};
  return Checkpoint(moment);
}

void roll_back(Engine& engine, const Checkpoint& checkpoint) {
  engine.expect_rest("roll back");
  const Moment& moment = checkpoint.moment();
  if (moment.engine.get() != &engine) fail("the checkpoint is another game's");
  const Engine::Call call(engine);
  const Engine::Closed closed(engine);
  // The host's code may fail, so all of it runs before any state changes.
  Engine::HostUndo undo(engine);
  if (moment.host && engine.options().load_host) engine.options().load_host(*moment.host);
  std::vector<std::vector<StateImage::Replacement>> replacements;
  replacements.reserve(moment.states.size());
  for (const StateImage& image : moment.states) replacements.push_back(image.prepare());
  undo.dismiss();
  const bool may_destroy = std::ranges::any_of(engine.stack, &GameState::may_have_destructors);
  Engine::Stack stack;
  std::vector<std::vector<ForeignImage::Key>> stale;
  for (const StateImage& image : moment.states) {
    stale.push_back(image.restore(std::exchange(replacements[stack.size()], {})));
    stack.push_back(image.state());
  }
  engine.replace_stack(std::move(stack));
  engine.tick = moment.tick;
  engine.random = moment.random;
  engine.program = moment.program;
  engine.posted = moment.posted;
  if (moment.host && may_destroy) engine.put_host_data_back(*moment.host);
  for (std::size_t i = 0; i < stale.size(); ++i) moment.states[i].revive(stale[i]);
}

}  // namespace detail

std::int64_t Checkpoint::tick() const { return moment_->tick; }

Checkpoint Game::checkpoint() { return take_checkpoint(*engine()); }

void Game::rollback(const Checkpoint& checkpoint) {
  const auto held = engine();
  roll_back(*held, checkpoint);
  ++held->unrepeatable;
}

}  // namespace moonstate

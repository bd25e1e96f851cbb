#include "game/rollback/checkpoint.hpp"

#include <algorithm>
#include <utility>
#include "base/fail.hpp"
#include "realm/host_undo.hpp"
#include "realm/image/realm_image.hpp"

namespace moonstate {
namespace detail {

struct Moment {
  explicit Moment(Runner& its_runner)
      : runner(its_runner.shared_from_this()),
        tick(runner->tick),
        random(runner->random),
        progress(runner->progress),
        program(runner->program),
        posted(runner->posted) {}
  Moment(const Moment&) = delete;
  Moment& operator=(const Moment&) = delete;
  /// It may be the last to hold a state that a load or a rollback has replaced.
  ~Moment() {
    const auto closes = [](const RealmImage& image) {
      return image.state().use_count() == 1 && image.state()->is_replaced &&
             image.state()->may_have_destructors();
    };
    try {
      if (runner->has_game && std::ranges::any_of(states, closes))
        runner->keeping_host_data([&] { states.clear(); });
    } catch (...) {  // NOLINT(*-empty-catch): nobody has called who could hear of it.
    }
  }

  /// First, so that it outlives the states.
  std::shared_ptr<Runner> runner;
  std::int64_t tick = 0;
  Random random;
  World::Progress progress;
  std::shared_ptr<const Program> program;
  std::vector<Input> posted;
  bool has_started = runner->has_started;
  std::optional<nlohmann::json> host;
  std::vector<RealmImage> states;
  /// Takes the host's data out of the runner's count again.
  std::shared_ptr<void> host_bytes;
};

Checkpoint take_checkpoint(Runner& runner) {
  runner.start();
  return take_checkpoint_as_it_is(runner);
}

Checkpoint take_checkpoint_as_it_is(Runner& runner) {
  runner.expect_rest("take a checkpoint");
  const Runner::Call call(runner);
  const auto moment = std::make_shared<Moment>(runner);
  std::size_t bytes = 0;
  if (runner.options().save_host)
    bytes = nlohmann::json::to_cbor(moment->host.emplace(runner.options().save_host())).size();
  for (const auto& state : runner.stack)
    bytes += moment->states.emplace_back(state, runner.checkpoint_bytes).host_bytes();
  *runner.checkpoint_bytes += bytes;
  moment->host_bytes = {nullptr, [tally = runner.checkpoint_bytes, bytes](void*) { *tally -= bytes; }};
  return Checkpoint(moment);
}

void roll_back(Runner& runner, const Checkpoint& checkpoint) {
  runner.expect_rest("roll back");
  const Moment& moment = checkpoint.moment();
  if (moment.runner.get() != &runner) fail("the checkpoint is another game's");
  const Runner::Call call(runner);
  const Runner::Closed closed(runner);
  // The host's code may fail, so all of it runs before any state changes.
  HostUndo undo(runner.options());
  if (moment.host && runner.options().load_host) runner.options().load_host(*moment.host);
  std::vector<std::vector<RealmImage::Replacement>> replacements;
  replacements.reserve(moment.states.size());
  for (const RealmImage& image : moment.states) replacements.push_back(image.prepare());
  undo.dismiss();
  const bool may_destroy = std::ranges::any_of(runner.stack, &Realm::may_have_destructors);
  Runner::Stack stack;
  std::vector<std::vector<ForeignImage::Key>> stale;
  for (const RealmImage& image : moment.states) {
    stale.push_back(image.restore(std::exchange(replacements[stack.size()], {})));
    stack.push_back(image.state());
  }
  runner.replace_stack(std::move(stack));
  runner.tick = moment.tick;
  runner.random = moment.random;
  runner.progress = moment.progress;
  runner.has_started = moment.has_started;
  runner.program = moment.program;
  runner.posted = moment.posted;
  if (moment.host && may_destroy) runner.put_host_data_back(*moment.host);
  for (std::size_t i = 0; i < stale.size(); ++i) moment.states[i].revive(stale[i]);
}

}  // namespace detail

std::int64_t Checkpoint::tick() const { return moment_->tick; }

Checkpoint Game::checkpoint() { return take_checkpoint(*runner()); }

void Game::rollback(const Checkpoint& checkpoint) {
  const auto held = runner();
  roll_back(*held, checkpoint);
  ++held->unrepeatable;
}

}  // namespace moonstate

#include <algorithm>
#include <moonstate/game.hpp>

#include "base/fail.hpp"
#include "game/calls.hpp"
#include "game/loading.hpp"
#include "realm/save/checksum.hpp"
#include "realm/save/save_job.hpp"
#include "script/bindings/host_values.hpp"
#include "script/tasks/scheduler.hpp"

namespace moonstate {

using namespace detail;

namespace {

LoadReport run_load(Runner& runner, const std::function<Load()>& prepare, std::int64_t turn) {
  std::optional<LoadReport> report;
  try {
    runner.run_without_start([&] {
      Load load = prepare();
      // Outside a recorded session, input goes on from the save's own tick.
      if (runner.tape == nullptr) runner.progress.turn = turn;
      report = load.commit();
    });
  } catch (const ScriptError& error) {
    if (report) throw ErrorAfterLoad(error, std::move(*report));
    throw;
  }
  return std::move(report).value();
}

Runner& started(Runner& runner) {
  runner.start();
  return runner;
}

SaveJob begin_save(Runner& runner, const nlohmann::json& info,
                   SaveJob::Scope scope = SaveJob::Scope::everything) {
  runner.expect_rest("save");
  const Runner::Call call(started(runner));
  return {runner, *runner.program, runner.stack, info, scope};
}

}  // namespace

Game::Game(Source source, Options options)
    : runner_(std::make_shared<Runner>(std::move(source), std::move(options))) {}
Game::Game(Game&&) noexcept = default;
Game& Game::operator=(Game&& other) noexcept {
  Game old(std::move(other));
  std::swap(runner_, old.runner_);
  return *this;
}
Game::~Game() {
  if (!runner_) return;
  for (const auto& state : runner_->stack) state->runtime->announce_ending();
  runner_->has_game = false;
  runner_->background.wait();
}

std::shared_ptr<Runner> Game::runner() const { return Runner::hold(runner_); }

std::string Game::name() const { return runner()->program->manifest().name; }
std::int64_t Game::version() const { return runner()->program->manifest().version; }
double Game::tick_rate() const { return runner()->program->manifest().tick_rate; }
std::int64_t Game::current_tick() const { return runner()->tick; }
bool Game::has_ended() const { return runner()->has_started && runner_->stack.empty(); }
bool Game::is_repeating() const { return runner()->repeat != Runner::Repeat::no || runner_->is_replaying; }

void Game::resimulate(const std::function<void()>& ticks) {
  const auto held = runner();
  held->expect_rest("resimulate");
  const Runner::Repeating repeating(*held, Runner::Repeat::resimulation);
  ticks();
}

void Game::start() { runner()->start(); }

void Game::tick(const Values& extra) {
  const auto held = runner();
  note_surroundings(*held);
  // Starting may post.
  if (held->tape != nullptr) held->start();
  if (held->is_at_rest() && has_ended()) return;
  perform(*held, {.kind = HostCall::Kind::tick, .posted = held->posted}, std::mem_fn(&Runner::play_tick),
          extra);
}

void Game::post(std::string event, Values arguments) {
  if (is_lifecycle_name(event)) fail("'{}' is a lifecycle name, and cannot be an event", event);
  if (runner()->repeat != Runner::Repeat::boot)
    runner_->posted.push_back({std::move(event), std::move(arguments), runner_->is_at_rest()});
}

void Game::emit(const std::string& event, const Values& arguments) {
  const auto call = [event](Runner& running, const Values& values) {
    running.run([&] { Runner::emit(running.top(), event, values); });
  };
  const auto held = runner();
  note_host_data(*held);
  perform(*held, {HostCall::Kind::emit, event}, call, arguments);
}

Reply Game::call(const Handle& function, const Values& arguments) {
  const auto held = runner();
  const std::shared_ptr<Runtime> runtime = function.is_valid() ? function.anchor()->runtime.lock() : nullptr;
  if (!runtime || &runtime->world != held.get()) fail("the handle is outdated, or is another game's");
  // A state that boots may be called back.
  if (std::ranges::any_of(held->stack, [&](const auto& state) { return state->runtime == runtime; }))
    held->expect_open();
  if (held->is_at_rest()) ++held->unrepeatable;
  const std::optional<std::string> key =
      held->tape != nullptr && held->is_at_rest() ? key_of_kept(*runtime, function) : std::nullopt;
  const Taping taping =
      tape_call(*held, key ? HostCall{HostCall::Kind::kept, *key, arguments}
                           : HostCall{HostCall::Kind::gap, "called a function that it does not keep"});
  Reply reply;
  held->run([&] {
    protect(runtime->L(), [&](lua_State* L) {
      push_value(L, function);
      call_as_task(L, arguments, reply);
    });
  });
  return reply;
}

std::size_t Game::depth() const { return started(*runner()).stack.size(); }

State Game::state(std::size_t index) {
  const auto held = runner();
  started(*held).state_at(index);
  return {held, index};
}

State Game::top() {
  const auto held = runner();
  started(*held).top();
  return {held, held->stack.size() - 1};
}

Snapshot Game::snapshot(const nlohmann::json& info) { return begin_save(*runner(), info).finish(); }

LoadReport Game::restore(Snapshot snapshot) { return restore(std::move(snapshot), {}); }

LoadReport Game::restore(Snapshot snapshot, const LoadOptions& options) {
  const auto held = runner();
  held->expect_rest("load");
  const Taping taping(*held, {.kind = HostCall::Kind::load, .save = &snapshot, .load_options = &options});
  return run_load(
      *held, [&] { return Load(*held, std::move(snapshot), held->program, Load::Purpose::load, options); },
      snapshot.tick());
}

LoadReport Game::try_restore(const Snapshot& snapshot, const LoadOptions& options) {
  const auto held = runner();
  held->expect_rest("load");
  if (held->options().load_host && !held->options().save_host)
    fail(Code::host_mismatch, "try_restore needs `save_host` to put the host's data back after `load_host`");
  const Runner::Call call(*held);
  // So its migrations are muted too.
  const Runner::Repeating repeating(*held);
  return Load(*held, snapshot, held->program, Load::Purpose::load, options).report();
}

Slots Game::slots() { return runner()->slots(); }

void Game::save(const std::string& slot, const nlohmann::json& info) { slots().save(slot, snapshot(info)); }

void Game::save(const std::string& slot, const nlohmann::json& info, const SaveOptions& options) {
  slots().save(slot, snapshot(info), options.keep);
}

std::future<void> Game::save_in_background(const std::string& slot, const nlohmann::json& info) {
  return save_in_background(slot, info, {});
}

std::future<void> Game::save_in_background(const std::string& slot, const nlohmann::json& info,
                                           const SaveOptions& options) {
  const auto held = runner();
  held->expect_rest("save");
  const Runner::Call call(started(*held));
  return held->save_in_background(slot, info, options.keep);
}

void Game::reserve_save_buffer() {
  const auto held = runner();
  held->expect_rest("reserve the save buffer");
  std::deque<HeapCopy> copies;
  for (const auto& state : started(*held).stack)
    copies.emplace_back(state->runtime->vm.heap(), held->save_buffers);
}

void Game::release_save_buffer() {
  runner()->background.wait();
  runner_->save_buffers->release();
}

void Game::finish_saves() {
  const auto held = runner();
  held->expect_rest("finish saves");
  const Taping taping(*held, {HostCall::Kind::finish_saves});
  held->run_without_start([&] { held->announce_saves(true, "finished saves"); });
}

std::uint64_t Game::checksum() {
  const auto held = runner();
  held->expect_rest("take a checksum");
  const Runner::Call call(started(*held));
  return checksum_of(*held, *held->program, held->stack);
}

LoadReport Game::load(const std::string& slot) { return load(slot, {}); }

LoadReport Game::load(const std::string& slot, const LoadOptions& options) {
  return restore(slots().load(slot), options);
}

LoadReport detail::reload_with(Runner& runner, const std::shared_ptr<const Program>& program) {
  const Snapshot now = begin_save(runner, nullptr, SaveJob::Scope::without_host).finish();
  runner.watch.set_rejected(program);
  const Taping taping(runner, {HostCall::Kind::gap, "reloaded the scripts"});
  return run_load(
      runner, [&] { return Load(runner, now, program, Load::Purpose::reload); }, runner.progress.turn);
}

LoadReport Game::reload() {
  const auto held = runner();
  return reload_with(*held, std::make_shared<const Program>(held->program->source()));
}

std::optional<LoadReport> Game::reload_if_changed() {
  const auto held = runner();
  held->expect_rest("reload");
  if (!held->watch.has_settled_change(*held->program, Watch::Clock::now())) return std::nullopt;
  return reload();
}

}  // namespace moonstate

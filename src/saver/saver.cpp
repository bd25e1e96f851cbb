#include <algorithm>
#include <moonstate/saver.hpp>
#include <utility>

#include "base/fail.hpp"
#include "graph/expect.hpp"
#include "realm/image/realm_image.hpp"
#include "realm/load/loader.hpp"
#include "realm/save/checksum.hpp"
#include "realm/save/save_job.hpp"
#include "saver/adoption.hpp"
#include "saver/load_in_place.hpp"
#include "script/library/externals.hpp"
#include "store/slot_files.hpp"

namespace moonstate {

using namespace detail;

namespace {

/// For the length of a call that runs the host's hooks.
class Busy {
 public:
  Busy(Adoption& adoption, std::string_view call) : adoption_(adoption) {
    adoption.expect_booted(call);
    if (std::exchange(adoption.is_busy, true)) fail("cannot {} from inside a hook or a migration", call);
  }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy() { adoption_.is_busy = false; }

 private:
  Adoption& adoption_;
};

SaveJob begin_saving(Adoption& adoption, const nlohmann::json& info, SaveJob::Scope scope,
                     const std::shared_ptr<HeapBuffers>& buffers = {}) {
  adoption.random = scope == SaveJob::Scope::value ? Random::seeded(0) : adoption.watch.value().generator();
  const std::shared_ptr<Realm> state = adoption.state;
  return {adoption, *adoption.program, {&state, 1}, info, scope, buffers};
}

void write_slot(Saver& saver, const Request& request) {
  Adoption& own = saver.adoption();
  check_rotation(request.name, request.keep);
  const auto keep = static_cast<int>(request.keep);
  if (!request.is_in_background) return own.store().save(request.name, saver.capture(request.info), keep);
  const Busy busy(own, "save");
  own.background.wait_for_room();
  own.pending_saves.emplace_back(
      request.name, own.background.run([draft = begin_saving(own, request.info, SaveJob::Scope::everything,
                                                             own.save_buffers),
                                        store = own.store(false), slot = request.name,
                                        keep]() mutable { store.save(slot, draft.finish(), keep); }));
}

void expect_checkpoints(const Adoption& adoption) {
  if (adoption.runtime->vm.stamps().are_aside())
    fail("checkpoints need a state from Saver::new_state; with another allocator, use capture and restore");
  lua_Debug frame;
  if (lua_getstack(adoption.L(), 0, &frame) != 0) fail("checkpoints need a state in which no call is active");
}

}  // namespace

Saver::Saver(lua_State* L, Source source, SaverOptions options)
    : adoption_(Adoption::make(L, std::move(source), std::move(options))) {}

Saver::Saver(Saver&&) noexcept = default;

Saver& Saver::operator=(Saver&& other) noexcept {
  Saver old(std::move(other));
  std::swap(adoption_, old.adoption_);
  return *this;
}

Saver::~Saver() {
  if (!adoption_) return;
  adoption_->background.wait();
  try {
    if (adoption_->ending == nullptr) adoption_->state->release_boot_objects();
  } catch (const std::exception&) {  // NOLINT(*-empty-catch): then boot's objects go with the state.
  }
}

lua_State* Saver::new_state() { return Vm::new_host_state(); }

Adoption& Saver::adoption() const {
  if (!adoption_) fail("the Saver has been moved from");
  if (adoption_->ending != nullptr) fail("{}", adoption_->ending);
  return *adoption_;
}

void Saver::continuation(std::string name, int (*function)(lua_State*, int, std::intptr_t)) {
  std::vector<Continuation>& all = adoption().state->continuations;
  const auto known = std::ranges::find(all, name, &Continuation::name);
  if (function == nullptr || (known != all.end() && known->function != function))
    fail("the continuation '{}' must be one function", name);
  all.push_back({std::move(name), function});
}

void Saver::begin_load(const Snapshot& save) {
  BootWatch& watch = adoption().watch.value();
  if (adoption_->state->basis || watch.first_draw)
    fail("cannot begin a load now: call `begin_load` in a fresh state, before the scripts load");
  const std::vector<StateRecord> states = save.document().states();
  if (states.empty()) fail(Code::other_game, "it is not a game's save: it has no `states`");
  check_header(save.document(), *adoption_->program);
  watch.replay(Random::from_text(states[0].boot.random), states[0].boot.seeds);
}

void Saver::end_boot() {
  if (adoption().state->basis) fail("`end_boot` has been called already");
  adoption_->state->end_hosts_boot();
}

void Saver::external(const std::string& name) {
  protect(adoption().L(), [&](lua_State* L) {
    push_text(L, name);
    game_external(L);
  });
}

void Saver::external(int index) {
  lua_State* L = adoption().L();
  if (index == 0 || std::abs(index) > lua_gettop(L) || !lua_istable(L, index))
    fail("the stack has no table at the index {}", index);
  if (lua_checkstack(L, 1) == 0) fail("not enough memory");
  lua_pushvalue(L, index);
  protect(L, game_external, 1);
}

void Saver::load_chunk(std::string_view bytes, const std::string& name) {
  adoption().state->chunks.learn(name, bytes);
  const auto compile = [&](lua_State* L) {
    if (luaL_loadbuffer(L, bytes.data(), bytes.size(), name.c_str()) != LUA_OK) lua_error(L);
  };
  protect(adoption_->L(), compile, 0, 1);
}

std::uint64_t Saver::checksum() {
  const Busy busy(adoption(), "take a checksum");
  adoption_->random = adoption_->watch.value().generator();
  const std::shared_ptr<Realm> state = adoption_->state;
  return checksum_of(*adoption_, *adoption_->program, {&state, 1});
}

void Saver::save(const std::string& slot, const nlohmann::json& info) {
  adoption().store().save(slot, capture(info));
}

std::future<void> Saver::save_in_background(const std::string& slot, const nlohmann::json& info) {
  return save_in_background(adoption().store(false), slot, info);
}

LoadReport Saver::load(const std::string& slot, const LoadOptions& options) {
  return restore(adoption().store().load(slot), options);
}

Slots Saver::save_slots() { return adoption().store(); }

std::vector<Served> Saver::serve(bool waits) {
  Adoption& own = adoption();
  const Taping taping(own, {}, !own.is_taping && !own.requests.empty());
  std::vector<Served> served;
  const auto attempt = [&](bool is_save, const std::string& slot, const auto& work) {
    served.push_back({is_save, slot, "", {}});
    try {
      work();
    } catch (const Error& error) {
      served.back().error = error.what();
    }
  };
  for (const Request& request : std::exchange(own.requests, {})) {
    const bool is_save = request.kind == Request::Kind::save;
    attempt(is_save, request.name, [&] {
      if (!is_save) {
        const auto save = ask_for_save(own, request, [&] {
          return std::optional(request.is_backup ? own.store().load_backup(request.name)
                                                 : own.store().load(request.name));
        });
        if (!save) fail(Code::not_found, "the recording has no such load");
        served.back().report = restore(*save);
        return;
      }
      own.ask("save " + request.name, [&] {
        write_slot(*this, request);
        return nlohmann::json(true);
      });
      if (request.is_in_background) served.pop_back();
    });
  }
  for (auto& pending = own.pending_saves;
       !pending.empty() &&
       (waits || pending.front().second.wait_for(std::chrono::seconds(0)) == std::future_status::ready);
       pending.pop_front())
    attempt(true, pending.front().first, [&] { pending.front().second.get(); });
  return served;
}

void Saver::push_kept() {
  protect(
      adoption().L(), [](lua_State* L) { detail::push_registry(L, Registry::kept); }, 0, 1);
}

Snapshot Saver::capture(const nlohmann::json& info) {
  const Busy busy(adoption(), "save");
  return begin_saving(*adoption_, info, SaveJob::Scope::everything).finish();
}

std::future<void> Saver::save_in_background(const Slots& store, const std::string& slot,
                                            const nlohmann::json& info) {
  const Busy busy(adoption(), "save");
  Slots::check_name(slot);
  adoption_->background.wait_for_room();
  return adoption_->background.run(
      [draft = begin_saving(*adoption_, info, SaveJob::Scope::everything, adoption_->save_buffers), slot,
       store]() mutable { store.save(slot, draft.finish()); });
}

LoadReport Saver::restore(const Snapshot& save, const LoadOptions& options) {
  const Taping taping(adoption(), {.kind = HostCall::Kind::load, .save = &save, .load_options = &options},
                      !adoption_->is_taping);
  const Busy busy(adoption(), "load");
  return load_in_place(*adoption_, save, options, false);
}

Snapshot Saver::capture(int index) {
  const Busy busy(adoption(), "save");
  lua_State* L = adoption_->L();
  const int top = lua_gettop(L);
  if (index == 0 || std::abs(index) > top) fail("the stack has no value at the index {}", index);
  if (lua_checkstack(L, 1) == 0) fail("not enough memory");
  lua_pushvalue(L, index);
  const std::shared_ptr<void> pop(nullptr, [&](void*) { lua_settop(L, top); });
  return begin_saving(*adoption_, nullptr, SaveJob::Scope::value).finish();
}

LoadReport Saver::restore_value(const Snapshot& value, const LoadOptions& options) {
  const Busy busy(adoption(), "load");
  return load_in_place(*adoption_, value, options, true);
}

Saver::Checkpoint Saver::checkpoint() {
  const Busy busy(adoption(), "take a checkpoint");
  expect_checkpoints(*adoption_);
  Checkpoint checkpoint;
  if (adoption_->options().save_host) checkpoint.host_ = adoption_->options().save_host();
  // It shares in the Adoption, whose parts the image uses.
  const std::shared_ptr<Realm> state(adoption_, adoption_->state.get());
  checkpoint.image_ = std::make_shared<RealmImage>(state, adoption_->checkpoint_bytes);
  checkpoint.tick_ = adoption_->tick;
  checkpoint.turn_ = adoption_->progress.turn;
  checkpoint.mark_ = adoption_->progress.mark;
  return checkpoint;
}

void Saver::rollback(const Checkpoint& checkpoint) {
  const Busy busy(adoption(), "roll back");
  if (!checkpoint.image_ || checkpoint.image_->state() != adoption_->state)
    fail("the checkpoint is not this Saver's");
  expect_checkpoints(*adoption_);
  adoption_->background.wait();
  const Options& options = adoption_->options();
  const bool has_host_data = options.save_host && options.load_host;
  const nlohmann::json present = has_host_data ? options.save_host() : nlohmann::json();
  try {
    if (has_host_data) options.load_host(checkpoint.host_);
    checkpoint.image_->prepare();
  } catch (const Error&) {
    if (has_host_data) options.load_host(present);
    throw;
  }
  const auto stale = checkpoint.image_->restore({});
  adoption_->runtime->key_order.value().forget_tables();
  adoption_->tick = checkpoint.tick_;
  adoption_->progress.turn = checkpoint.turn_;
  adoption_->progress.mark = checkpoint.mark_;
  if (has_host_data && options.save_host() != checkpoint.host_) options.load_host(checkpoint.host_);
  checkpoint.image_->revive(stale);
}

}  // namespace moonstate

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "game/load_steps.hpp"
#include "game/rehearsal.hpp"
#include "graph/expect.hpp"
#include "json/host_json.hpp"
#include "saver/adoption.hpp"
#include "vm/layout/frames.hpp"

namespace moonstate::detail {
namespace {

/// All that can be refused comes first, while nothing has changed.
class LoadInPlace {
 public:
  LoadInPlace(Adoption& adoption, const Snapshot& save, const LoadOptions& options, bool of_value)
      : adoption_(adoption),
        state_(*adoption.state),
        options_(adoption.options()),
        migrations_(*adoption.program, save.version()),
        patched_(save.graph(), *adoption.program, migrations_),
        document_(patched_.document()),
        terms_(terms_for(*adoption.program, patched_, migrations_,
                         options.stale_tasks.value_or(options_.stale_tasks),
                         options.missing.value_or(options_.missing))),
        saved_(states_of(document_, of_value)[0]),
        load_(adoption.state, patched_, saved_),
        objects_(adoption.L()) {
    check_boot();
    Realm* booted = &state_;
    migrations_.check_renames({&booted, 1});
    if (!of_value) {
      generator_ = read_random(document_, document_.root);
      report_.patch = find_patch(save, patched_.outline(), *adoption.program, {&load_, 1});
      report_lost_host_data(report_, document_, options_);
    }
    resolve_states({&load_, 1}, terms_, options.strict, report_);
    std::vector<Problem> missing = load_.problems_of_stand_ins();
    if (!missing.empty() && (terms_.missing == Missing::fail || options.strict))
      throw Error(std::move(missing));
  }
  LoadInPlace(const LoadInPlace&) = delete;
  LoadInPlace& operator=(const LoadInPlace&) = delete;
  ~LoadInPlace() { state_.use_preloaded(nullptr); }

  LoadReport restore_value() {
    const CollectorPause pause(state_.L());
    state_.preload(load_.document(), load_.plan, objects_);
    state_.revert_partners(load_.plan);
    load_.restore_value();
    for (Problem& problem : load_.problems_of_stand_ins()) report_stand_in(report_, std::move(problem));
    return std::move(report_);
  }

  LoadReport restore() {
    run_hooks();
    try {
      change_state();
      undo_destructors();
      Realm* restored = &state_;
      migrations_.run({&restored, 1}, report_);
      load_.follow_patch(report_);
      for (StandIns::Cause& cause : load_.causes_of_stand_ins())
        report_stand_in(report_, std::move(cause.problem));
    } catch (const ScriptError& error) {
      throw ErrorAfterLoad(error, std::move(report_));
    } catch (const Error& error) {
      throw ErrorAfterLoad(ScriptError(error), std::move(report_));
    }
    return std::move(report_);
  }

 private:
  /// The boot is the engine's, so it may not have repeated.
  void check_boot() {
    const Datum boot = document_.get(saved_, Tag::boot);
    const BootWatch& watch = adoption_.watch.value();
    const auto seeds = expect_list(document_, document_.get(saved_, "seeds"), "`seeds`");
    const std::vector<std::int64_t>& own_seeds = state_.runtime->boot_notes.seeds;
    const auto common = static_cast<std::ptrdiff_t>(std::min(seeds.size(), own_seeds.size()));
    const bool has_same_draws =
        watch.first_draw ? watch.first_draw->words == read_random(document_, boot).words &&
                               std::ranges::equal(seeds.begin(), seeds.begin() + common, own_seeds.begin(),
                                                  own_seeds.begin() + common, {}, &Datum::integer)
                         : watch.is_replaying;
    if (!document_.get(boot, "drew").is_nil() && !has_same_draws) {
      const std::string fix = "call `begin_load` with it in a fresh state, before the scripts load";
      throw Error(
          std::vector{Problem{Code::host_mismatch, "", "", 0,
                              "the save's boot drew other random numbers than this one; " + fix, fix}});
    }
    for (const auto& [file, digest] : state_.boot_digests()) {
      const Datum then = document_.get(document_.get(boot, "data"), file);
      if (then.is(Kind::string) && document_.text(then) != short_hash_text(digest) &&
          !patched_.outline().has_changed(file))
        report_.noted.push_back(file + " is unchanged, but its boot has left other data than for the save");
    }
  }

  bool has_host_data() const { return options_.save_host && options_.load_host; }

  void run_hooks() {
    const nlohmann::json present = has_host_data() ? options_.save_host() : nlohmann::json();
    try {
      if (options_.load_host)
        options_.load_host(about("the host's data",
                                 [&] { return to_json(document_, document_.get(document_.root, "host")); }));
      state_.preload(load_.document(), load_.plan, objects_);
      if (has_host_data() && !options_.userdata.empty()) loaded_host_ = options_.save_host();
    } catch (const Error&) {
      protect(state_.L(), [&](lua_State* L) {
        objects_.push(L);
        clear_table(L, 1);
        lua_gc(L, LUA_GCCOLLECT);
      });
      if (has_host_data()) options_.load_host(present);
      throw;
    }
  }

  /// With no second state to throw away, the changed late modules run in this one, which is then loaded
  /// again.
  Rehearsal rehearse_changed_modules() {
    const std::vector<LateModule> changed = find_changed_modules(*adoption_.program, document_, saved_);
    if (changed.empty()) return {};
    // Both loads must make the same objects in the same order, so neither may be the first to make a closure.
    protect(state_.L(), [&](lua_State* L) {
      push_closure(L, nullptr);
      for (const Plan::Closure& closure : load_.plan.closures) {
        push_closure(L, closure.code->facts.prototype);
        lua_pop(L, 1);
      }
    });
    SavedState trial(adoption_.state, patched_, saved_);
    trial.resolve(terms_, false);
    state_.revert();
    trial.restore();
    const std::shared_ptr<void> unmute(nullptr, [&](void*) { state_.runtime->is_muted = false; });
    return rehearse(state_, document_, changed, report_);
  }

  void change_state() {
    const CollectorPause pause(state_.L());
    Rehearsal rehearsal = rehearse_changed_modules();
    state_.revert();
    load_.restore();
    adoption_.watch.value().set_generator(generator_);
    state_.use_preloaded(nullptr);
    take_from_rehearsal(load_, rehearsal, report_);
  }

  /// The objects of the game that was playing must not delete from the world that has been loaded.
  void undo_destructors() {
    if (!loaded_host_) return;
    lua_gc(state_.L(), LUA_GCCOLLECT);
    if (options_.save_host() != *loaded_host_) options_.load_host(*loaded_host_);
  }

  Adoption& adoption_;
  AdoptedState& state_;
  const Options& options_;
  const Migrations migrations_;
  const PatchedSave patched_;
  const Graph& document_;
  const LoadTerms terms_;
  const Datum saved_;
  SavedState load_;
  ScratchTable objects_;
  Random generator_;
  std::optional<nlohmann::json> loaded_host_;
  LoadReport report_;
};

}  // namespace

LoadReport load_in_place(Adoption& adoption, const Snapshot& save, const LoadOptions& options,
                         bool of_value) {
  if (const std::size_t count = states_of(save.graph(), of_value).size(); count != 1)
    fail(Code::other_game, "it is the save of a Game with {} states, and a Saver has one", count);
  const Datum state = states_of(save.graph(), of_value)[0];
  if (!save.graph().get(state, Tag::tasks).is_nil())
    fail(Code::other_game, "it is the save of a Game with waiting tasks, which a Saver cannot run");
  check_header(save, adoption.program->manifest());
  // A save in the background reads the baseline, which a load stamps anew.
  adoption.background.wait();
  LoadInPlace load(adoption, save, options, of_value);
  return of_value ? load.restore_value() : load.restore();
}

}  // namespace moonstate::detail

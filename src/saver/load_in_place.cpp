#include "saver/load_in_place.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/function_name.hpp"
#include "realm/host_undo.hpp"
#include "realm/load/loader.hpp"
#include "saver/finalizers.hpp"
#include "saver/way_back.hpp"

namespace moonstate::detail {
namespace {

class InPlace final : public LoadSite {
 public:
  InPlace(Adoption& adoption, const Document& document)
      : adoption_(adoption),
        document_(document),
        watch_(adoption.watch.value()),
        generator_(watch_.generator()),
        way_back_(*adoption.state),
        finalizable_(list_finalizable(adoption.L())) {
    adoption.state->is_loading = true;
  }
  InPlace(const InPlace&) = delete;
  InPlace& operator=(const InPlace&) = delete;

  /// What the load has made goes before the host's data is put back, so that no finalizer deletes from that.
  ~InPlace() override {
    adoption_.state->is_loading = false;
    if (has_committed_) return;
    way_back_.go();
    try {
      if (has_changed_)
        protect(adoption_.L(), [&](lua_State* L) { adoption_.state->hidden.copy_in(L, *adoption_.state); });
      if (has_changed_) disarm_all_but(adoption_.L(), finalizable_);
    } catch (const std::exception&) {  // NOLINT(*-empty-catch): the load's own error is on its way.
    }
    watch_.set_generator(generator_);
    if (host_undo_ && !options().userdata.empty()) lua_gc(adoption_.L(), LUA_GCCOLLECT);
  }

  const Options& options() const override { return adoption_.options(); }
  bool boots_anew() const override { return false; }
  Random random() const override { return watch_.generator(); }
  void set_moment(std::int64_t /*tick*/, const Random& random) override { watch_.set_generator(random); }

  std::shared_ptr<Realm> boot(const StateRecord& saved, BootTerms /*terms*/) override {
    if (!document_.has_baselines() && saved.boot.has_read_chance && !has_same_draws(saved.boot)) {
      const std::string fix = "call `begin_load` with it in a fresh state, before the scripts load";
      throw Error(
          std::vector{Problem{Code::host_mismatch, "", "", 0,
                              "the save's boot drew other random numbers than this one; " + fix, fix}});
    }
    if (document_.has_baselines()) expect_chunks(document_.program(0).baseline->graph());
    return adoption_.state;
  }

  void load_host_data(const Document& document) override {
    host_undo_.emplace(options());
    if (options().load_host) options().load_host(document.host_data());
  }

  void before_change(lua_State* L, const Graph& graph, const Plan& plan, const Origins& existing) override {
    has_changed_ = true;
    way_back_.set_aside(L, graph, plan, existing);
  }

  /// The objects of the game that was playing must not delete from the world that has been loaded.
  void commit() {
    const bool may_destroy = host_undo_ && host_undo_->data && !options().userdata.empty();
    const nlohmann::json loaded = may_destroy ? options().save_host() : nlohmann::json();
    has_committed_ = true;
    if (host_undo_) host_undo_->dismiss();
    disarm_originals(*adoption_.state);
    way_back_.give_up();
    if (!may_destroy) return;
    lua_gc(adoption_.L(), LUA_GCCOLLECT);
    if (options().save_host() != loaded) options().load_host(loaded);
  }

  bool has_committed() const { return has_committed_; }

 private:
  /// Nothing tells what has become of a chunk that is known only by its contents.
  void expect_chunks(const Graph& baseline) const {
    for (NodeId id = 0; id < baseline.size(); ++id) {
      const std::string_view file =
          file_of_function(baseline.text_or_empty(baseline.get(Datum::of_node(id), Tag::fn)));
      if (!file.starts_with(Chunks::by_contents) || adoption_.state->catalog.has(file)) continue;
      fail_with_fix(Code::function_gone, "",
                    "the save needs a chunk that has changed, and that is stripped or no file of the Source",
                    "to follow patches, give the Saver a Source that has its text, or the file that "
                    "`moonstate outline` writes");
    }
  }

  /// A save of an older format has only what play changed, so it needs the boot that it had.
  bool has_same_draws(const BootRecord& then) const {
    if (!watch_.first_draw) return watch_.is_replaying;
    const auto ends = std::ranges::mismatch(then.seeds, adoption_.state->boot_record.seeds);
    return watch_.first_draw->to_text() == then.random &&
           (ends.in1 == then.seeds.end() || ends.in2 == adoption_.state->boot_record.seeds.end());
  }

  Adoption& adoption_;
  const Document& document_;
  BootWatch& watch_;
  Random generator_;
  std::optional<HostUndo> host_undo_;
  WayBack way_back_;
  std::set<std::uint64_t> finalizable_;
  bool has_changed_ = false;
  bool has_committed_ = false;
};

}  // namespace

LoadReport load_in_place(Adoption& adoption, const Snapshot& save, const LoadOptions& options,
                         bool of_value) {
  const Document& document = save.document();
  const std::vector<StateRecord> states = document.states();
  if (states.size() != 1)
    fail(Code::other_game, "it is the save of a Game with {} states, and a Saver has one", states.size());
  if (!states[0].tasks.is_nil())
    fail(Code::other_game, "it is the save of a Game with waiting tasks, which a Saver cannot run");

  const Options& own = adoption.options();
  const int top = lua_gettop(adoption.L());
  InPlace site(adoption, document);
  LoadReport report;
  try {
    const LoadRules rules{options.stale_tasks.value_or(own.stale_tasks),
                          options.missing.value_or(own.missing),
                          options.strict,
                          false,
                          of_value,
                          adoption.state->chunks.former_names};
    report = std::move(Loader(site, save, *adoption.program, rules).report);
    site.commit();
    if (!of_value) adoption.tick = document.tick();
  } catch (const Error& error) {
    if (site.has_committed()) throw ErrorAfterLoad(ScriptError(error), std::move(report));
    lua_settop(adoption.L(), top);
    throw;
  }
  return report;
}

}  // namespace moonstate::detail

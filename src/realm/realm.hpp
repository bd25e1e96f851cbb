#pragma once

#include "plan/plan.hpp"
#include "realm/roots.hpp"
#include "realm/saved_objects.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {

class Applier;
class HeapImage;

struct BootTerms {
  /// The files that its arrival needs.
  std::vector<std::string> modules;
  /// The collector is then left stopped.
  bool is_for_load = false;
  BootNotes notes;
};

/// One entry of the stack: a runtime, and what `persist` must know of it.
class Realm : public StateTraits {
 public:
  /// Boots it, and notes the baseline.
  Realm(World& world, std::shared_ptr<const Program> program, std::string name, BootTerms terms = {});

  lua_State* L() const { return runtime->L(); }
  /// Adds to the catalog the files that have been compiled since the last time. May raise.
  void learn_code(lua_State* L, const Inspector& inspector);
  /// The result's origins are good for as long as the collector is stopped. If `with_extra`, the value on top
  /// of the stack is captured too, and stays there.
  StateCapture capture(Graph& graph, Reach reach = Reach::everything, bool with_extra = false);
  /// Carries out a plan that was made for that baseline, with the collector stopped. `then` may raise, and
  /// the top `results` values that it leaves stay on the stack.
  void apply(const Graph& document, const Plan& plan, Baseline& existing,
             const std::function<void(lua_State*, Applier&)>& then = {}, int results = 0);

  /// Lets go of the loaded texts that have been compiled to identify or restore functions. A capture compiles
  /// again those that it meets.
  void forget_texts();
  /// After a load, while boot's objects are still in place: empties what is not saved. May raise.
  void clear_transients(lua_State* L) const;
  /// Fills `boot_objects`.
  void note_boot_objects();
  /// Whether closing it, or rolling it back, may run code of the host's.
  bool may_have_destructors() const;
  /// Adds to a save's state, and to its `$boot`, what only this kind of state has.
  virtual void describe_boot(Graph& /*graph*/, std::vector<Field>& /*boot*/) const {}

  /// During a capture, or after `find_types`.
  SavedObject saved_object(const HeapView& heap, Raw userdata) const;
  const ForeignTypes& find_types() {
    return foreign_types_ = ForeignTypes(L(), runtime->world.options().userdata);
  }
  bool save_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const override;
  const FunctionCode* identify(const HeapView& heap, Raw closure) const override;
  Refusal explain_nameless(std::string_view chunk_name) const override;
  bool can_load_type(std::string_view name) const override;
  void load_object(lua_State* L, const Graph& graph, Datum node, int reusable) const override;
  void push_top_level(lua_State* L, std::string_view file) const override;

  /// What boot saw, for a load to repeat it.
  const std::int64_t boot_tick;
  Random boot_random;
  /// The files that its arrival needed. Boot requires them, so that a patch reaches their records.
  const std::vector<std::string> boot_modules;
  const std::shared_ptr<Runtime> runtime;
  CodeCatalog catalog;
  std::shared_ptr<Baseline> baseline;
  /// By `dofile` and the like.
  std::set<std::string> files_run_in_boot;
  struct BootObject {
    std::weak_ptr<void> object;
    const TypeBinding* type;
  };
  /// During a load: the objects of boot that may refer to the host's data, less those that the save has
  /// filled.
  mutable std::map<const void*, BootObject> boot_objects;
  /// Whether a capture has met a table whose metatable lists transient fields.
  bool has_met_transient_fields = false;
  /// What the next checkpoint shares pages with.
  std::weak_ptr<const HeapImage> last_image;

  /// By a load or a rollback, as opposed to a transition. A checkpoint may still hold it.
  bool is_replaced = false;

 protected:
  /// Its boot is yet to come, between these two.
  Realm(std::shared_ptr<Runtime> its_runtime, std::vector<std::string> modules);
  void begin_boot(BootNotes notes);
  void end_boot();
  /// These two complete each capture. The first may raise.
  virtual void add_roots(lua_State* /*L*/, const Inspector& /*inspector*/, Reach /*reach*/,
                         StateRoots& /*roots*/) {}
  virtual void review(Graph& /*graph*/, StateCapture& /*captured*/) {}

 private:
  ChunkFacts compile(const std::string& file) const;
  const HostObjects::Entry::Bound* loadable_type(std::string_view name) const;
  const UserdataType* loadable_foreign_type(std::string_view name) const;
  void stamp_boot_objects();

  ForeignTypes foreign_types_;
  Graph before_world_;
  std::optional<StateCapture> at_first_draw_;
};

/// Why a function that `load` has made cannot be saved.
Refusal explain_loaded(const Runtime::LoadSites& sites, std::string_view chunk_name);

}  // namespace moonstate::detail

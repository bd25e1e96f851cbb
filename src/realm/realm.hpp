#pragma once

#include <functional>
#include <map>
#include <memory>

#include "capture/code_catalog.hpp"
#include "realm/basis.hpp"
#include "realm/roots.hpp"
#include "realm/saved_objects.hpp"
#include "script/bindings/foreign_types.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {

class Applier;
class Digest;
class HeapImage;
struct Plan;

struct BootTerms {
  /// The files of what is handed to the state. Boot requires them, so that a patch reaches their records.
  std::vector<std::string> modules;
  /// The realm then keeps its `boot`, and its collector is left stopped.
  bool is_for_load = false;
  BootNotes notes;
};

/// What the capture of a copy cannot ask the live state.
struct CopyTerms {
  /// All the code in the heap that the catalog lacks.
  struct Code {
    std::unordered_map<const Prototype*, const FunctionCode*> identified;
    /// For the rest, by the name of its chunk.
    std::map<std::string, Refusal, std::less<>> refusals;
    /// It keeps those functions alive.
    CodeCatalog::Files files;
  };
  std::shared_ptr<const Code> code = std::make_shared<Code>();
  std::function<void(const Graph&, StateCapture&)> review = {};
};

/// One lua_State with its boot, which can be saved and loaded.
class Realm : public StateTraits {
 public:
  /// Work on the way through `apply`. It may raise.
  using Step = std::function<void(lua_State*, Applier&)>;

  /// Boots it, and takes the baseline.
  Realm(World& world, std::shared_ptr<const Program> program, std::string name, BootTerms terms = {});

  lua_State* L() const { return runtime->L(); }

  /// Adds to the catalog the files that have been compiled since the last time. May raise.
  void learn_code(lua_State* L, const Inspector& inspector);
  /// The result's origins are good for as long as the collector is stopped. The top `extras` values of the
  /// stack are captured too, and stay there.
  StateCapture capture(Graph& graph, Reach reach = Reach::everything, int extras = 0,
                       Digest* digest = nullptr);
  /// Before a save or a checksum: throws for a change that no capture would see.
  void refuse_unseen_changes();
  /// Readies it for a copy of its heap. Nothing where a capture needs the live state.
  virtual std::optional<CopyTerms> prepare_copy();
  /// Before a capture or a load: learns the names that have come since the last time, and what the externals
  /// are now.
  void read_names();
  /// After each load into it. May raise.
  virtual void settle_load(lua_State* /*L*/) {}

  /// Carries out a plan, with the collector stopped. The top `results` values that `last` leaves stay on the
  /// stack.
  void apply(const Graph& document, const Plan& plan, const Origins& existing, const Step& first,
             const Step& last, int results = 0);

  /// What must go with the functions of a capture, into a save or another state; and the way in there.
  static SavedCode code_of(const Origins& origins);
  virtual void take_code(const SavedCode& saved);
  /// Lets go of the loaded texts that have been compiled to identify or restore functions. A capture compiles
  /// again those that it meets.
  void forget_texts();

  /// Keeps all that `boot` refers to alive, or lets it go.
  void keep_boot_objects();
  void release_boot_objects();
  /// Fills `host_objects_of_boot`.
  void note_host_objects();
  /// Whether closing it, or rolling it back, may run code of the host's.
  bool may_have_destructors() const;

  /// During a capture, or after `find_types`.
  SavedObject saved_object(const HeapView& heap, Raw userdata) const;
  const ForeignTypes& find_types() {
    return foreign_types_ = ForeignTypes(L(), runtime->world.options().userdata);
  }

  bool save_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const override;
  const FunctionCode* identify(const Prototype* function) const override;
  Refusal explain_nameless(std::string_view chunk_name) const override;
  bool can_load_type(std::string_view name) const override;
  void load_object(lua_State* L, const Graph& graph, Datum node, int reusable) const override;
  void push_top_level(lua_State* L, std::string_view file) const override;

  const std::shared_ptr<Runtime> runtime;
  CodeCatalog catalog;
  /// What its own boot was given, and what that left. Only a state that can still be loaded into has the
  /// latter.
  BootRecord boot_record;
  std::optional<Boot> boot;
  /// What its saves are written against: its own boot, or that of a save which it has loaded. Null until boot
  /// ends.
  std::shared_ptr<const Basis> basis;

  struct HostObject {
    std::weak_ptr<void> object;
    const TypeBinding* type;
  };
  /// During a load: the objects of boot that may refer to the host's data, less those that the save has
  /// filled.
  mutable std::map<const void*, HostObject> host_objects_of_boot;
  /// Whether a capture has met a table whose metatable lists transient fields.
  bool has_met_transient_fields = false;
  /// What the next checkpoint shares pages with.
  std::weak_ptr<const HeapImage> last_image;
  /// By a load or a rollback, as opposed to a transition. A checkpoint may still hold it.
  bool is_replaced = false;

 protected:
  /// Its boot is yet to come.
  explicit Realm(std::shared_ptr<Runtime> its_runtime);
  void take_baseline();
  /// These begin and complete each capture.
  virtual void prepare_capture(Reach /*reach*/) {}
  virtual void review(Graph& /*graph*/, StateCapture& /*captured*/) {}

 private:
  void read_base();
  ChunkFacts compile(const std::string& file) const;
  const HostObjects::Entry::Bound* loadable_type(std::string_view name) const;
  const UserdataType* loadable_foreign_type(std::string_view name) const;

  ForeignTypes foreign_types_;
};

/// What has the stamp of a captured object.
inline const void* block_of(const HeapView& heap, const Origin& origin) {
  return origin.is_cell() ? heap.cell_of(origin.raw(), origin.upvalue) : heap.block(origin.raw());
}

/// Why a function that `load` has made cannot be saved.
Refusal explain_loaded(const Runtime::LoadSites& sites, std::string_view chunk_name);

}  // namespace moonstate::detail

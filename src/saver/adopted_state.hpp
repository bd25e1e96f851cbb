#pragma once

#include "realm/realm.hpp"
#include "saver/boot_watch.hpp"

namespace moonstate::detail {

/// A host's own lua_State, as `persist` sees it. Its functions are known by their twins in the Source's
/// files.
class AdoptedState final : public Realm {
 public:
  AdoptedState(std::shared_ptr<Runtime> its_runtime, BootWatch& watch);

  void end_hosts_boot();
  /// Lets go of boot's objects.
  void forget_boot();

  /// Makes it as it was when boot ended. Like the next, it needs a stopped collector.
  void revert();
  /// The same for the objects that a plan uses, less the globals and `package.loaded`.
  void revert_partners(const Plan& plan);

  /// After a rollback, which may have undone a load's stamps.
  void read_boot_stamps();

  /// Runs a plan's load hooks, so that none can fail once the state has begun to change. Their objects go in
  /// the table, from which the plan takes them until `use_preloaded(nullptr)`.
  void preload(const Graph& document, const Plan& plan, ScratchTable& objects);
  void use_preloaded(ScratchTable* objects) { preloaded_ = objects; }

  /// For each file, a hash of the data that its boot left.
  const std::map<std::string, std::uint32_t>& boot_digests() const { return digests_; }

  void describe_boot(Graph& graph, std::vector<Field>& boot) const override;
  const FunctionCode* identify(const HeapView& heap, Raw closure) const override;
  Refusal explain_nameless(std::string_view chunk_name) const override;
  void load_object(lua_State* L, const Graph& graph, Datum node, int reusable) const override;

 private:
  void add_roots(lua_State* L, const Inspector& inspector, Reach reach, StateRoots& roots) override;
  void review(Graph& graph, StateCapture& captured) override;
  void list_held_values(lua_State* L);
  void keep_boot_objects();
  void digest_boot();
  void find_repeated_files(const Graph& graph, StateCapture& captured) const;
  void refuse_unkept_coroutines(const Origins& origins) const;
  const void* block_of(const HeapView& heap, NodeId id) const;

  BootWatch& watch_;
  /// A load gives some of boot's tables other stamps.
  std::vector<std::uint64_t> boot_stamps_;
  std::map<std::string, std::uint32_t> digests_;
  ScratchTable* preloaded_ = nullptr;
  bool has_been_loaded_ = false;
};

}  // namespace moonstate::detail

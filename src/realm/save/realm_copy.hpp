#pragma once

#include "realm/realm.hpp"
#include "vm/heap_copy.hpp"

namespace moonstate::detail {

/// A state at one moment, which another thread can capture while the game plays on, rolls back or ends.
class RealmCopy final : public StateTraits, public SourceTree {
 public:
  /// False where a capture needs the live state: to compile loaded text, or to ask about light userdata.
  static bool is_possible(const Realm& state);
  /// It runs the save hook of each host object, and copies the heap.
  RealmCopy(Realm& state, std::shared_ptr<HeapBuffers> buffers);

  /// Once. It gives the heap's copy back.
  StateCapture capture(Graph& graph);

  bool save_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const override;
  Refusal explain_nameless(std::string_view chunk_name) const override {
    return explain_loaded(load_sites_, chunk_name);
  }

  // Only the files that have run.
  std::shared_ptr<const SourceFile> file(const std::string& path) const override;
  std::vector<std::string> paths() const override { return {}; }
  std::string module_name(const std::string& /*path*/) const override { return ""; }

 private:
  void find_files(Realm& state);

  std::shared_ptr<const Baseline> baseline_;
  CodeCatalog::Files code_files_;
  std::optional<CodeCatalog> catalog_;
  std::map<std::string, std::shared_ptr<const SourceFile>> files_;
  Runtime::LoadSites load_sites_;
  std::unordered_map<std::uint64_t, SavedObject> objects_;
  StateRoots roots_;
  std::optional<HeapCopy> heap_;
};

}  // namespace moonstate::detail

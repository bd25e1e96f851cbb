#pragma once

#include "realm/realm.hpp"
#include "vm/heap_copy.hpp"

namespace moonstate::detail {

/// A state at one moment, which another thread can capture while the game plays on, rolls back or ends.
class RealmCopy final : public StateTraits {
 public:
  /// It runs the save hook of each host object, and copies the heap.
  RealmCopy(Realm& state, CopyTerms terms, std::shared_ptr<HeapBuffers> buffers);

  /// Once. It gives the heap's copy back.
  StateCapture capture(Graph& graph);

  bool save_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const override;
  const FunctionCode* identify(const Prototype* function) const override;
  Refusal explain_nameless(std::string_view chunk_name) const override;

 private:
  CopyTerms terms_;
  CodeCatalog::Files code_files_;
  std::optional<CodeCatalog> catalog_;

  Runtime::LoadSites load_sites_;
  std::unordered_map<std::uint64_t, SavedObject> objects_;
  StateRoots roots_;
  std::optional<HeapCopy> heap_;
};

}  // namespace moonstate::detail

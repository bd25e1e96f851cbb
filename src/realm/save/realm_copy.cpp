#include "realm/save/realm_copy.hpp"

#include "vm/layout/prototype_copy.hpp"

namespace moonstate::detail {

RealmCopy::RealmCopy(Realm& state, CopyTerms terms, std::shared_ptr<HeapBuffers> buffers)
    : StateTraits(state), terms_(std::move(terms)), load_sites_(state.runtime->load_sites) {
  const CollectorPause pause(state.L());
  const HeapHeadroom headroom(state.runtime->vm.heap());
  const Inspector inspector(state.L());
  for (const Raw userdata : state.find_types().list_live_userdata(state.L(), true))
    objects_.emplace(userdata.bits, state.saved_object(inspector, userdata));
  protect(state.L(), [&](lua_State* L) {
    state.learn_code(L, inspector);
    find_roots(L, inspector, state, roots_);
    heap_.emplace(state.runtime->vm.heap(), buffers);
  });
  code_files_ = state.catalog.files();
}

StateCapture RealmCopy::capture(Graph& graph) {
  const HeapCopy& copy = heap_.value();
  code = &catalog_.emplace(std::move(code_files_), [&copy](const Prototype* function, std::int64_t at) {
    return call_site(PrototypeCopy(copy, function).get(), at);
  });
  StateCapture result;
  const HeapView view(copy);
  Capture capture(view, graph, *this);
  capture_from_roots(capture, graph, roots_, result);
  heap_.reset();
  if (terms_.review) terms_.review(graph, result);
  return result;
}

const FunctionCode* RealmCopy::identify(const Prototype* function) const {
  const auto found = terms_.code->identified.find(function);
  return found == terms_.code->identified.end() ? nullptr : found->second;
}

Refusal RealmCopy::explain_nameless(std::string_view chunk_name) const {
  const auto found = terms_.code->refusals.find(chunk_name);
  return found == terms_.code->refusals.end() ? explain_loaded(load_sites_, chunk_name) : found->second;
}

bool RealmCopy::save_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const {
  const auto found = userdata.type == Raw::userdata ? objects_.find(userdata.bits) : objects_.end();
  if (found != objects_.end()) return found->second.define(heap, userdata, true, graph, id);
  return SavedObject::of_unknown(heap, userdata).define(heap, userdata, true, graph, id);
}

}  // namespace moonstate::detail

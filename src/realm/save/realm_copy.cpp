#include "realm/save/realm_copy.hpp"

#include "vm/layout/prototype_copy.hpp"

namespace moonstate::detail {

bool RealmCopy::is_possible(const Realm& state) {
  const Runtime& runtime = *state.runtime;
  return !runtime.vm.is_adopted() && !runtime.program->manifest().saves_loaded_code &&
         std::ranges::none_of(runtime.world.options().userdata, &UserdataType::is_light);
}

RealmCopy::RealmCopy(Realm& state, std::shared_ptr<HeapBuffers> buffers)
    : StateTraits(state), baseline_(state.baseline), load_sites_(state.runtime->load_sites) {
  const CollectorPause pause(state.L());
  const HeapHeadroom headroom(state.runtime->vm.heap());
  const Inspector inspector(state.L());
  for (const Raw userdata : state.find_types().list_live_userdata(state.L(), true))
    objects_.emplace(userdata.bits, state.saved_object(inspector, userdata));
  protect(state.L(), [&](lua_State* L) {
    state.learn_code(L, inspector);
    find_roots(L, inspector, Reach::everything, roots_);
    heap_.emplace(state.runtime->vm.heap(), buffers);
  });
  code_files_ = state.catalog.files();
  find_files(state);
}

void RealmCopy::find_files(Realm& state) {
  for (const auto& entry : code_files_) files_[entry.first];
  for (const std::string& path : roots_.files_run_by_path) files_[path];
  protect(state.L(), [&](lua_State* L) {
    for_each_entry(L, push_registry(L, Registry::modules), [&] {
      if (lua_istable(L, -1) && raw_field(L, -1, "file") == LUA_TSTRING) files_[std::string(text_at(L, -1))];
    });
  });
  for (auto& [path, source] : files_) source = state.runtime->program->file(path);
}

StateCapture RealmCopy::capture(Graph& graph) {
  const HeapCopy& copy = heap_.value();
  code = &catalog_.emplace(std::move(code_files_), [&copy](const Prototype* function, std::int64_t at) {
    return call_site(PrototypeCopy(copy, function).get(), at);
  });
  StateCapture result;
  const HeapView view(copy);
  Capture capture(view, graph, *this);
  capture_from_roots(capture, roots_, result);
  heap_.reset();
  return result;
}

bool RealmCopy::save_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const {
  const auto found = userdata.type == Raw::userdata ? objects_.find(userdata.bits) : objects_.end();
  if (found != objects_.end()) return found->second.define(heap, userdata, baseline_.get(), graph, id);
  return SavedObject::of_unknown(heap, userdata).define(heap, userdata, nullptr, graph, id);
}

std::shared_ptr<const SourceFile> RealmCopy::file(const std::string& path) const {
  const auto found = files_.find(path);
  return found == files_.end() ? nullptr : found->second;
}

}  // namespace moonstate::detail

#pragma once

#include "realm/realm.hpp"
#include "saver/boot_watch.hpp"

namespace moonstate::detail {

/// The realm of a host's own lua_State. Its functions are known by the same code in the Source's files.
class AdoptedState final : public Realm {
 public:
  AdoptedState(std::shared_ptr<Runtime> its_runtime, BootWatch& watch);

  void end_hosts_boot();

  const FunctionCode* identify(const HeapView& heap, Raw closure) const override;
  Refusal explain_nameless(std::string_view chunk_name) const override;

  /// A coroutine of the game that was playing does not stand in the way of a load.
  bool is_loading = false;

 private:
  void review(Graph& graph, StateCapture& captured) override;
  void list_held_values(lua_State* L);
  void find_repeated_files(const Graph& graph, StateCapture& captured) const;
  void refuse_unkept_coroutines(const Origins& origins) const;

  BootWatch& watch_;
};

}  // namespace moonstate::detail

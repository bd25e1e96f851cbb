#pragma once

#include "realm/realm.hpp"
#include "saver/boot_watch.hpp"
#include "saver/chunks.hpp"
#include "saver/hidden_state.hpp"

namespace moonstate::detail {

/// The realm of a host's own lua_State. Its functions are known by the same code in the Source's files.
class AdoptedState final : public Realm {
 public:
  AdoptedState(std::shared_ptr<Runtime> its_runtime, BootWatch& watch, References references);

  void end_hosts_boot();

  const FunctionCode* identify(const Prototype* function) const override;
  std::optional<CopyTerms> prepare_copy() override;
  Refusal explain_nameless(std::string_view chunk_name) const override;

  void take_code(const SavedCode& saved) override;
  void settle_load(lua_State* L) override { hidden.copy_in(L, *this); }

  mutable Chunks chunks;
  HiddenState hidden;
  /// What the game that was playing could not have saved does not stand in the way of a load.
  bool is_loading = false;

 private:
  void prepare_capture(Reach reach) override;
  void review(Graph& graph, StateCapture& captured) override;
  void list_held_values(lua_State* L);
  std::shared_ptr<const CopyTerms::Code> identify_all();
  /// It holds all that it needs of the live state.
  std::function<void(const Graph&, StateCapture&)> make_review();

  BootWatch& watch_;
  std::shared_ptr<const CopyTerms::Code> all_code_;
  std::uint64_t all_code_version_ = 0;
};

}  // namespace moonstate::detail

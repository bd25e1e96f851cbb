#pragma once

#include <unordered_set>

#include "plan/plan.hpp"
#include "realm/realm.hpp"

namespace moonstate::detail {

/// Keeps what a load in place overwrites, so that the game which was playing can be put back. A load reaches
/// that game only through the objects that it loads into, so those are all that it keeps.
class WayBack {
 public:
  explicit WayBack(Realm& realm) : realm_(realm), basis_(realm.basis), anchors_(std::in_place, realm.L()) {}

  /// Empties the tables that a plan is to fill, unless an earlier one has filled them. May raise.
  void set_aside(lua_State* L, const Graph& graph, const Plan& plan, const Origins& existing);
  /// It needs no memory.
  void go() noexcept;
  void give_up() { anchors_.reset(); }

 private:
  struct Kept {
    Origin object;
    /// A cell's value, or a table with another's entries.
    Raw contents;
    Raw metatable;
  };

  void keep(lua_State* L, const Origin& object, bool is_hosts);

  Realm& realm_;
  std::shared_ptr<const Basis> basis_;
  std::optional<ScratchTable> anchors_;
  lua_Integer anchored_ = 0;
  std::vector<Kept> kept_;
  std::unordered_set<const void*> blocks_;
  /// By the nodes of boot.
  std::vector<std::uint64_t> stamps_;
};

}  // namespace moonstate::detail

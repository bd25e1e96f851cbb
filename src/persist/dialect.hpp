#pragma once

#include <moonstate/detail/lua.hpp>
#include <span>

#include "snapshot/graph.hpp"

namespace moonstate::detail {

class CodeIndex;

/// A C closure whose whole state is its upvalues. It must be safe with any values there.
struct Native {
  std::string_view name;
  lua_CFunction function;
  int upvalues;
};

/// A C function that can be suspended in a call, with `slots` values of its own below the callee.
struct Resumable {
  lua_CFunction function;
  lua_KFunction continuation;
  int slots;
  bool is_protected;
  /// The slot of its message handler, or 0.
  int handler;
};

/// What the owner of a lua_State tells `persist` about it. As it stands, it knows only data and permanents.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Pushes a table from names to the values that are saved by name, or nil. Never raises.
  virtual void push_permanents(lua_State* L) const = 0;

  /// For the userdata on top: its `$type` and `$data`, or `$refused`. Never raises.
  virtual std::vector<Field> save_object(lua_State* /*L*/, Graph& graph) const {
    return {{Tag::refused, graph.intern("it is a userdata that has no name; list it among the permanents")}};
  }
  /// Whether a repeated boot makes the userdata on top just the same, as it would not a handle to an entity.
  virtual bool is_repeatable(lua_State* /*L*/) const { return false; }
  /// Pushes the object of a `$type` node. If the userdata at `reusable` (or 0) has that type, it is loaded in
  /// place. Never raises.
  virtual void load_object(lua_State* L, const Graph& graph, Datum node, int reusable) const;
  /// Why a function that `code` does not know cannot be saved.
  virtual std::string explain_nameless(std::string_view /*chunk_name*/) const {
    return "it is a function that has no name; list it among the permanents";
  }

  /// Null where functions and coroutines cannot be saved.
  CodeIndex* code = nullptr;
  /// Whether objects carry a `Stamp`.
  bool has_stamps = false;
  std::span<const Native> natives;
  std::span<const Resumable> resumables;
  /// An iterator whose order a load does not keep.
  lua_CFunction unordered_iterator = nullptr;
};

}  // namespace moonstate::detail

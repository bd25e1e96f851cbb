#pragma once

#include <moonstate/detail/lua.hpp>
#include <span>

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "document/refusal.hpp"
#include "vm/raw.hpp"

// What a capture and a load must know of a lua_State besides its heap.
namespace moonstate::detail {

class CodeCatalog;
struct FunctionCode;
class HeapView;
class Inspector;

/// The field of a metatable that lists the fields which are not saved.
inline constexpr std::string_view transient_key = "__transient";

/// Pushes the list of the table at `table`, and says whether it has one. May raise.
bool push_transient_keys(lua_State* L, int table);
/// Whether the key at `key` is in such a list. Never raises.
bool is_transient_key(lua_State* L, int list, int key);

/// A value that is saved as its name, since every state has it.
struct Permanent {
  std::string name;
  Raw value;
  /// Null unless it is a C function.
  lua_CFunction function = nullptr;
  /// `game.external` has named it.
  bool is_external = false;
};

/// The entries of the table at `index` whose keys are strings, in order of name. May raise.
void read_permanents(lua_State* L, const Inspector& inspector, int index, std::vector<Permanent>& permanents);

/// A table that the host made before boot. It is saved as its name, and what scripts have changed in it.
struct HostTable {
  std::string name;
  Raw table;
  /// A copy of its entries, and its metatable, as they were before boot.
  Raw pristine;
  Raw metatable;
};

/// A C closure whose whole state is its upvalues. It must be safe with any values there.
struct Native {
  std::string_view name;
  lua_CFunction function;
  int upvalues;
  /// For one that is saved as the first of its name: gives the upvalues that that one would have.
  void (*translate)(const HeapView& heap, std::span<const Raw> own, Graph& graph,
                    std::vector<Datum>& saved) = nullptr;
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

/// A host's own `lua_KFunction`. A frame that waits with it is saved with its context and its whole stack.
struct Continuation {
  std::string name;
  lua_KFunction function;
};

/// What the owner of a lua_State tells a capture or a load about it. As it stands, it knows only data and
/// permanents.
class StateTraits {
 public:
  virtual ~StateTraits() = default;

  /// Null if there is none of that name.
  const Permanent* find_permanent(std::string_view name) const;
  const HostTable* find_host_table(std::string_view name) const;
  const Resumable* find_resumable(lua_CFunction function) const;
  /// Whether `game.external` has named it, or something by which the base leads to it.
  bool is_external(const HostTable& host) const;
  bool is_external(std::string_view name) const;
  const Continuation* find_continuation(lua_KFunction function) const;

  /// Defines a userdata's node, with its `$type` and `$data` or as refused. Returns whether a repeated boot
  /// makes the object just the same, as it would not a handle to an entity.
  virtual bool save_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const;
  /// The catalog's function that is compiled from the same text as one that it lacks; or
  /// null. Never raises.
  virtual const FunctionCode* identify(const Prototype* /*function*/) const { return nullptr; }
  /// Why a function that `code` does not know cannot be saved.
  virtual Refusal explain_nameless(std::string_view chunk_name) const;

  virtual bool can_load_type(std::string_view /*name*/) const { return false; }
  /// Pushes the object of a `$type` node that it can load. If the userdata at `reusable` (or 0) has that
  /// type, it is loaded in place. Never raises.
  virtual void load_object(lua_State* /*L*/, const Graph& /*graph*/, Datum /*node*/, int /*reusable*/) const {
  }
  /// Pushes the top level of a file that `code` has, whose first upvalue is its `_ENV`. May raise.
  virtual void push_top_level(lua_State* /*L*/, std::string_view /*file*/) const {}

  /// In order of name.
  std::vector<Permanent> permanents;
  std::vector<HostTable> host_tables;
  /// What `game.external` was given; and by the address of each table, its fields that those name.
  std::set<std::string, std::less<>> external_paths;
  std::unordered_map<std::uint64_t, std::set<std::string, std::less<>>> external_fields;
  /// Null where functions and coroutines cannot be saved.
  CodeCatalog* code = nullptr;
  /// Whether objects carry a `Stamp`.
  bool has_stamps = false;
  /// Whether `transient_key` means anything.
  bool has_transient_fields = false;
  std::span<const Native> natives;
  std::span<const Resumable> resumables;
  std::vector<Continuation> continuations;
  /// Where a host saves from inside a call: its thread, whose locals a load fills in place.
  Raw host_thread;
  /// The addresses of the base's tables in which a binder keeps things of its own, under light userdata.
  /// Those entries are never read or changed.
  std::unordered_set<std::uint64_t> binder_tables;
  /// Tables of moonstate's own, of which no script can tell how they are stored.
  std::unordered_set<std::uint64_t> tables_without_layout;
  /// An iterator whose order a load does not keep.
  lua_CFunction unordered_iterator = nullptr;
};

}  // namespace moonstate::detail

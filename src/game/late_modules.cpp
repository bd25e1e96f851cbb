#include "game/late_modules.hpp"

#include <deque>

#include "common/fail.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/modules.hpp"
#include "snapshot/content.hpp"

namespace moonstate::detail {
namespace {

std::string identity_text(const Graph& graph, Datum record) {
  const Datum identity = identity_of(graph, record).value;
  return identity.is(Kind::string) ? std::string(graph.text(identity)) : std::to_string(identity.integer());
}

/// The path of each table in a module's value, chosen as for the module's `had`.
std::map<NodeId, std::uint32_t> hash_paths(const Graph& graph, Datum module) {
  std::map<NodeId, std::uint32_t> paths;
  std::vector<NodeId> queue;
  const auto visit = [&](Datum value, std::uint32_t path) {
    if (value.is_node() && graph.is_table(value.node()) && paths.emplace(value.node(), path).second)
      queue.push_back(value.node());
  };
  visit(module, 0);
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const std::uint32_t parent = paths[queue[next]];
    for (const auto [key, value] : graph.fields(queue[next])) {
      if (key.is(Kind::string)) visit(value, path_hash(parent, graph.text(key)));
    }
    for (const Datum item : graph.items(queue[next])) {
      if (!identity_of(graph, item).key.is_nil())
        visit(item, item_path_hash(parent, identity_text(graph, item)));
    }
  }
  return paths;
}

/// The items of a list by their `id` or `name`; nil for one that several have.
std::map<std::string, Datum> records_of(const Graph& graph, NodeId list) {
  std::map<std::string, Datum> records;
  for (const Datum item : graph.items(list)) {
    if (identity_of(graph, item).key.is_nil()) continue;
    const auto [entry, is_first] = records.emplace(identity_text(graph, item), item);
    if (!is_first) entry->second = {};
  }
  return records;
}

std::vector<int> count_references(const Graph& graph) {
  std::vector<int> counts(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Datum value : graph.slots(id)) {
      if (value.is_node() && value.node() != id) ++counts[value.node()];
    }
  }
  return counts;
}

/// Runs one module again, undoes what that did to the rest of the state, and moves what is new into the
/// module that the save holds. Every object of both captures is pinned throughout.
class Refresh {
 public:
  Refresh(GameState& state, const LateModule& module, const std::map<std::string, int>& new_locals)
      : state_(state), L_(state.L()), module_(module), new_locals_(new_locals), inspector_(L_), pins_(L_) {
    for (std::size_t at = 0; at < module.had.size(); at += 8) had_.insert(module.had.substr(at, 8));
  }

  void run() {
    before_ = state_.capture(old_);
    pin(before_.origins);
    rerun();
    after_ = state_.capture(new_, GameState::Reach::everything_and_cargo);
    pin(after_.origins);
    find_locals(old_, before_.origins, old_locals_, 0);
    find_locals(new_, after_.origins, new_locals_found_, last_old_stamp_);
    pair_tables();
    protect(L_, [&](lua_State*) {
      undo_effects();
      add_fields();
      point_at_saved_objects();
      update_record();
    });
  }

 private:
  struct Addition {
    NodeId table;
    Field field;
  };

  void pin(const Origins& origins) {
    protect(L_, [&](lua_State* L) {
      pins_.push(L);
      for (const Origin& origin : origins.objects) {
        inspector_.push(origin.raw());
        lua_rawseti(L, 1, ++pinned_);
      }
    });
  }

  void rerun() {
    last_old_stamp_ = state_.runtime->vm.heap().last_stamp();
    state_.runtime->is_muted = true;
    protect(
        L_,
        [&](lua_State* L) {
          lua_pushcfunction(L, [](lua_State* inner) {
            const int cargo = push_kept(inner, Kept::cargo);
            rerun_module(inner, text_at(inner, 1));
            lua_rawseti(inner, cargo, 1);
            lua_setfield(inner, cargo, "record");
            return 0;
          });
          push_text(L, module_.file);
        },
        0, 2);
    state_.runtime->call(1, 0);
    state_.runtime->is_muted = false;
  }

  bool is_new(Datum value) const {
    return value.is_node() && after_.origins.stamp(value.node()) > last_old_stamp_;
  }

  /// Calls `visit(closure, upvalue's number, its name, its cell)` for each use of one of the file's locals.
  template <typename Visit>
  void for_each_local(const Graph& graph, const Origins& origins, std::uint64_t younger_than,
                      Visit visit) const {
    for (NodeId id = 0; id < origins.end(); ++id) {
      if (!graph.has(id, Tag::fn) || origins.stamp(id) <= younger_than) continue;
      const Code& code = *state_.code_index.find(prototype_of(origins.object(id).raw()));
      for (std::size_t i = 0; code.file == module_.file && i < code.facts.upvalues.size(); ++i) {
        const UpvalueFacts& upvalue = code.facts.upvalues[i];
        if (upvalue.file_level)
          visit(id, static_cast<int>(i) + 1, upvalue.name,
                graph.get(Datum::of_node(id), upvalue.name).node());
      }
    }
  }

  void find_locals(const Graph& graph, const Origins& origins, std::map<std::string, NodeId>& locals,
                   std::uint64_t younger_than) const {
    for_each_local(graph, origins, younger_than,
                   [&](NodeId, int, const std::string& name, NodeId cell) { locals.emplace(name, cell); });
  }

  /// Walks the new module beside the saved one. Under a local, it is not known which fields play cleared, so
  /// only functions are added there.
  void pair_tables() {
    const auto paths = hash_paths(new_, after_.cargo);
    std::deque<std::pair<Datum, Datum>> queue = {{before_.roots[module_.name].value, after_.cargo}};
    for (const auto& [name, cell] : new_locals_found_) {
      if (old_locals_.contains(name))
        queue.emplace_back(old_.slots(old_locals_[name])[0], new_.slots(cell)[0]);
    }
    for (const auto [key, value] : new_.fields(after_.roots[globals_root].value.node())) {
      if (key.is(Kind::string))
        queue.emplace_back(old_.get(before_.roots[globals_root].value, new_.text(key)), value);
    }
    // Play may have pointed a shortcut at another table, so one that has several references waits its turn.
    const std::vector<int> references = count_references(new_);
    std::deque<std::pair<Datum, Datum>> waiting;
    std::set<NodeId> taken;
    while (!queue.empty() || !waiting.empty()) {
      const bool has_waited = queue.empty();
      const auto [saved, fresh] = (has_waited ? waiting : queue).front();
      (has_waited ? waiting : queue).pop_front();
      if (!can_pair(saved, fresh) || saved_of_.contains(fresh.node())) continue;
      if (!has_waited && references[fresh.node()] > 1 && new_.items(fresh.node()).empty()) {
        waiting.emplace_back(saved, fresh);
        continue;
      }
      if (!taken.insert(saved.node()).second && has_waited) continue;
      saved_of_[fresh.node()] = saved.node();
      const auto path = paths.find(fresh.node());
      for (const Field field : new_.fields(fresh.node())) {
        if (!field.key.is(Kind::string)) continue;
        const std::string_view key = new_.text(field.key);
        const Datum kept = old_.get(saved, key);
        const bool is_added = path != paths.end()
                                  ? !had_.contains(fmt::format("{:08x}", path_hash(path->second, key)))
                                  : !new_.get(field.value, Tag::fn).is_nil();
        if (kept.is_nil() && is_added) additions_.push_back({saved.node(), field});
        if (kept.is_node()) queue.emplace_back(kept, field.value);
      }
      auto records = records_of(old_, saved.node());
      for (const auto& [identity, record] : records_of(new_, fresh.node()))
        queue.emplace_back(records[identity], record);
    }
  }

  bool can_pair(Datum saved, Datum fresh) const {
    const Datum id = new_.get(fresh, "id");
    if (id.is(Kind::string) && !same_scalar(new_, id, old_, old_.get(saved, "id"))) return false;
    return saved.is_node() && old_.is_table(saved.node()) && is_new(fresh) && new_.is_table(fresh.node());
  }

  void push_from(const Graph& graph, const Origins& origins, Datum value) {
    if (value.is(Kind::string)) return push_text(L_, graph.text(value));
    if (value.is(Kind::boolean)) return lua_pushboolean(L_, value.boolean() ? 1 : 0);
    if (!value.is_node())
      return inspector_.push({value.bits(), value.is_nil()            ? Raw::nil
                                            : value.is(Kind::integer) ? Raw::integer
                                                                      : Raw::number});
    const Datum name = graph.get(value, Tag::name);
    if (name.is_nil()) return inspector_.push(origins.object(value.node()).raw());
    raw_field(L_, push_kept(L_, Kept::permanents), graph.text(name));
    lua_remove(L_, -2);
  }
  void push_old(Datum value) { push_from(old_, before_.origins, value); }
  bool is_paired(Datum fresh) const { return fresh.is_node() && saved_of_.contains(fresh.node()); }
  void push_new(Datum value) {
    is_paired(value) ? push_old(Datum::of_node(saved_of_[value.node()]))
                     : push_from(new_, after_.origins, value);
  }

  void undo_effects() {
    for (NodeId id = 0; id < before_.origins.end(); ++id, lua_settop(L_, 0)) {
      const Origin& origin = before_.origins.object(id);
      const Datum node = Datum::of_node(id);
      if (origin.upvalue == 0 && origin.type != Raw::table) continue;
      push_old(node);
      if (origin.upvalue != 0) {
        push_old(old_.slots(id)[0]);
        lua_setupvalue(L_, 1, origin.upvalue);
        continue;
      }
      // New globals and modules stay; and what a capture passes over, such as a transient, is not for this to
      // clear.
      const auto is_root = [&](const auto& root) {
        return root.second.value == node &&
               (root.first.starts_with('(') || root.second.kind == Root::Kind::script);
      };
      if (std::ranges::none_of(before_.roots, is_root) || node == before_.roots[shared_root].value)
        clear_table(L_, 1);
      for (std::size_t slot = 0; slot < old_.slots(id).size(); ++slot) {
        if (old_.slot_key(id, slot).is(Kind::tag)) continue;
        push_old(old_.slot_key(id, slot));
        push_old(old_.slots(id)[slot]);
        lua_rawset(L_, 1);
      }
    }
  }

  void set_field(Field field) {
    field.key.is(Kind::tag) ? void() : push_new(field.key);
    push_new(field.value);
    field.key.is(Kind::tag) ? void(lua_setmetatable(L_, 1)) : lua_rawset(L_, 1);
    lua_settop(L_, 0);
  }

  void add_fields() {
    for (const Addition& addition : additions_) {
      push_old(Datum::of_node(addition.table));
      set_field(addition.field);
    }
  }

  /// What is new must share the saved module's tables and locals, not those of the second run.
  void point_at_saved_objects() {
    for (NodeId id = 0; id < after_.origins.end(); ++id) {
      const Origin& origin = after_.origins.object(id);
      for (std::size_t slot = 0; is_new(Datum::of_node(id)) && slot < new_.slots(id).size();
           ++slot, lua_settop(L_, 0)) {
        if (!is_paired(new_.slots(id)[slot]) || (origin.upvalue == 0 && origin.type != Raw::table)) continue;
        inspector_.push(origin.raw());
        if (origin.upvalue == 0) set_field({new_.slot_key(id, slot), new_.slots(id)[slot]});
        if (origin.upvalue != 0) push_new(new_.slots(id)[slot]);
        if (origin.upvalue != 0) lua_setupvalue(L_, 1, origin.upvalue);
      }
    }
    for_each_local(new_, after_.origins, last_old_stamp_,
                   [&](NodeId closure, int number, const std::string& name, NodeId cell) {
                     const auto saved = old_locals_.find(name);
                     if (saved == old_locals_.end()) return;
                     const Origin& holder = before_.origins.object(saved->second);
                     inspector_.push(holder.raw());
                     if (new_locals_.contains(module_.file + ":" + name)) {
                       push_new(new_.slots(cell)[0]);
                       lua_setupvalue(L_, 1, holder.upvalue);
                     }
                     inspector_.push(after_.origins.object(closure).raw());
                     lua_upvaluejoin(L_, 2, number, 1, holder.upvalue);
                     lua_settop(L_, 0);
                   });
  }

  void update_record() {
    const int cargo = push_kept(L_, Kept::cargo);
    raw_field(L_, cargo, "record");
    if (raw_field(L_, push_kept(L_, Kept::modules), module_.name) == LUA_TTABLE) {
      for (const char* key : {"source", "had"}) {
        raw_field(L_, cargo + 1, key);
        set_raw_field(L_, -2, key);
      }
    }
    lua_pushnil(L_);
    lua_rawseti(L_, cargo, 1);
    lua_pushnil(L_);
    set_raw_field(L_, cargo, "record");
  }

  GameState& state_;
  lua_State* L_;
  const LateModule& module_;
  const std::map<std::string, int>& new_locals_;
  Inspector inspector_;
  ScratchTable pins_;
  lua_Integer pinned_ = 0;
  std::set<std::string> had_;
  Graph old_, new_;
  StateCapture before_, after_;
  std::uint64_t last_old_stamp_ = 0;
  std::map<std::string, NodeId> old_locals_, new_locals_found_;
  std::map<NodeId, NodeId> saved_of_;
  std::vector<Addition> additions_;
};

}  // namespace

std::vector<LateModule> find_late_modules(const Graph& graph, Datum records) {
  std::vector<LateModule> modules;
  for (const auto [name, record] : records.is_node() ? graph.fields(records.node()) : std::vector<Field>()) {
    const auto text = [&, owner = record](std::string_view key) {
      const Datum value = graph.get(owner, key);
      return std::string(value.is(Kind::string) ? graph.text(value) : "");
    };
    if (name.is(Kind::string) && !text("source").empty())
      modules.push_back({std::string(graph.text(name)), text("file"), text("source"), text("had")});
  }
  return modules;
}

void refresh_late_modules(GameState& state, const std::vector<LateModule>& modules,
                          const std::map<std::string, int>& new_locals) {
  const Program& program = *state.runtime->program;
  for (const LateModule& module : modules) {
    const std::string* text = may_reach(program, module.file) ? program.text(module.file) : nullptr;
    if (text != nullptr && source_hash(*text) != module.source) Refresh(state, module, new_locals).run();
  }
}

}  // namespace moonstate::detail

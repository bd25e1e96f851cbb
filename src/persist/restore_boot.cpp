// The part of Restorer that finds boot's objects and loads into them.
#include <algorithm>

#include "persist/restore.hpp"
#include "snapshot/expect.hpp"
#include "snapshot/path.hpp"

namespace moonstate::detail {

void Restorer::pin_baseline() {
  protect(L_, [&](lua_State* L) {
    const Origins& origins = baseline_->origins();
    pins_.push(L, static_cast<int>(origins.end()));
    for (NodeId id = 0; id < origins.end(); ++id) {
      if (origins.stamp(id) == 0) continue;
      inspector_.push(origins.object(id).raw());
      lua_rawseti(L, 1, lua_Integer{id} + 1);
    }
  });
}

void Restorer::push_boot(NodeId boot) { inspector_.push(baseline_->origins().object(boot).raw()); }

Names::Found Restorer::find_name(NodeId id, bool is_cell) {
  const Datum name = document_.get(Datum::of_node(id), Tag::boot);
  if (name.is_nil() || baseline_ == nullptr) return {};
  return names_->find_cell_or_value(document_, name, is_cell);
}

NodeId Restorer::find_boot(NodeId id, Raw::Type type, bool is_cell) {
  const NodeId boot = find_name(id, is_cell).node;
  if (boot == no_node) return no_node;
  const Origin& origin = baseline_->origins().object(boot);
  return origin.type == type && (origin.upvalue != 0) == is_cell ? boot : no_node;
}

void Restorer::fail_for_name(NodeId id, bool is_cell) {
  fail("{} refers to {}, which {}", path_to(document_, id),
       spell_name(document_, document_.get(Datum::of_node(id), Tag::boot)),
       find_name(id, is_cell).is_unsure
           ? "can no longer be told from others like it; give each an `id` or a `name`"
           : "the game's scripts no longer make");
}

void Restorer::pair(Datum saved, NodeId boot) {
  const NodeId id = expect_table(document_, saved, "a table of globals");
  if (boot == no_node || partners_[id] != no_node || is_taken_[boot] || document_.has(id, Tag::boot)) return;
  partners_[id] = boot;
  is_taken_[boot] = true;
  unspread_.push_back(id);
}

void Restorer::read_notes(Datum notes) {
  for (const Datum entry : expect_list(document_, notes, "`tables`")) {
    const Note note{document_.get(entry, "cleared"), document_.get(entry, "replaced"),
                    !document_.get(entry, "metatable").is_nil()};
    NodeId boot = names_->find_value(document_, document_.get(entry, "table")).node;
    if (boot != no_node && !baseline_->graph().is_table(boot)) boot = no_node;
    const Datum saved = document_.get(entry, "is");
    if (saved.is_nil()) {
      notes_by_boot_[boot] = note;
      continue;
    }
    pair(saved, boot);
    notes_by_saved_[saved.node()] = note;
    if (const Datum method = document_.get(entry, "method"); method.is(Kind::string))
      lost_classes_[saved.node()] = method;
  }
  spread_pairs();
  // A table that has moved may be held only by boot's own objects, which nothing in the save leads through.
  for (const Datum entry : expect_list(document_, notes, "`tables`")) {
    push(document_.get(entry, "is"));
    lua_pop(L_, 1);
  }
  std::erase_if(lost_classes_, [&](const auto& entry) { return partners_[entry.first] != no_node; });
  for (const auto& [id, method] : std::map(lost_classes_.begin(), lost_classes_.end()))
    report.dropped.push_back(fmt::format("{}, and the other functions of {}",
                                         describe_function(document_.text(method)), path_to(document_, id)));
}

void Restorer::spread_pairs() {
  for (std::size_t next = 0; next < unspread_.size(); ++next) {
    const NodeId id = unspread_[next];
    if (const auto note = notes_by_boot_.find(partners_[id]); note != notes_by_boot_.end())
      notes_by_saved_.emplace(id, note->second);
    std::set<std::size_t> replaced;
    if (const auto note = notes_by_saved_.find(id); note != notes_by_saved_.end()) {
      for (const Datum key : expect_list(document_, note->second.replaced, "`replaced`")) {
        if (const auto slot = document_.find_slot(id, document_, key.is_nil() ? Tag::meta : key))
          replaced.insert(*slot);
      }
    }
    for (const Pairing::Pair& child : pairing_->children(id, partners_[id])) {
      if (!replaced.contains(child.slot)) pair(Datum::of_node(child.saved), child.boot);
    }
  }
  unspread_.clear();
}

void Restorer::clear_key(int table, const Graph& graph, Datum key) {
  if (&graph == &document_) {
    push_key(key);
  } else {
    push_boot(key.node());
  }
  lua_pushnil(L_);
  lua_rawset(L_, table);
}

/// Of what boot put in the table, only named fields stay, as defaults for those that the save does not know.
void Restorer::clear_for_whole(NodeId id, int table) {
  const Graph& boot = baseline_->graph();
  const auto keys = boot.keys(partners_[id]);
  const auto is_named = [](Datum key) { return key.is(Kind::string) || key.is(Kind::tag); };
  if (boot.items(partners_[id]).size() > document_.items(id).size() || !std::ranges::all_of(keys, is_named)) {
    for_each_entry(L_, table, [&] {
      if (lua_type(L_, -2) == LUA_TSTRING) return;
      lua_pushvalue(L_, -2);
      lua_pushnil(L_);
      lua_rawset(L_, table);
    });
  }
  const auto note = notes_by_saved_.find(id);
  if (note == notes_by_saved_.end()) return;
  for (const Datum key : expect_list(document_, note->second.cleared, "`cleared`"))
    clear_key(table, document_, key);
  if (!note->second.lost_metatable) return;
  lua_pushnil(L_);
  lua_setmetatable(L_, table);
}

void Restorer::clear_for_changes(NodeId id, int table) {
  const Graph& boot = baseline_->graph();
  if (document_.has(id, Tag::length)) {
    for (std::size_t item = boot.items(partners_[id]).size(); item > 0; --item) {
      lua_pushnil(L_);
      lua_rawseti(L_, table, static_cast<lua_Integer>(item));
    }
  }
  bool drops_nameless_keys = false;
  for (const Datum key :
       expect_list(document_, document_.get(Datum::of_node(id), Tag::cleared), "`$cleared`")) {
    const Datum name = document_.get(key, "object");
    if (!key.is_node()) {
      clear_key(table, document_, key);
    } else if (name.is_nil()) {
      drops_nameless_keys = true;
    } else if (const NodeId object = names_->find_value(document_, name).node; object != no_node) {
      clear_key(table, boot, Datum::of_node(object));
    }
  }
  if (!drops_nameless_keys) return;
  for (const Datum key : boot.keys(partners_[id])) {
    if (!key.is_node() || baseline_->role(key.node()) != Baseline::Role::none) continue;
    const Datum permanent = boot.get(key, Tag::name);
    permanent.is_nil() ? push_boot(key.node()) : void(raw_field(L_, permanents_, boot.text(permanent)));
    lua_pushnil(L_);
    lua_rawset(L_, table);
  }
}

void Restorer::apply_changes(Datum changes) {
  if (changes.is_nil()) return;
  const NodeId list = expect_table(document_, changes, "`$changes`");
  for (const Datum change : document_.values(list)) {
    const Datum name = document_.get(change, Tag::boot);
    if (name.is_nil()) fail("the save is invalid: an entry of `$changes` has no `$boot`");
    const NodeId id = change.node();
    const bool is_cell = document_.has(id, Tag::cell);
    const Raw::Type type = is_cell                        ? Raw::lua_function
                           : document_.has(id, Tag::type) ? Raw::userdata
                                                          : Raw::table;
    if (find_boot(id, type, is_cell) != no_node) {
      is_cell ? void(push_cell(change)) : push(change);
      lua_pop(L_, 1);
    } else if (find_name(id, is_cell).is_unsure) {
      fail_for_name(id, is_cell);
    } else {
      report.dropped.push_back(fmt::format("the changes to {}, which the game's scripts no longer make",
                                           spell_name(document_, name)));
    }
  }
}

}  // namespace moonstate::detail

#include "upgrade/old_renaming.hpp"

#include <algorithm>
#include "base/fail.hpp"
#include "document/keys.hpp"
#include "graph/node_map.hpp"
#include "graph/record_id.hpp"
#include "merge/renaming.hpp"
#include "upgrade/old_boot.hpp"

namespace moonstate::detail {
namespace {

class Renamer {
 public:
  Renamer(const Graph& document, const Renames& renames, const SavedOutline& outline,
          const KeepsGlobal& keeps_global, RenameNotes& notes)
      : old_(document),
        new_(document),
        renames_(renames),
        outline_(outline),
        keeps_global_(keeps_global),
        notes_(notes) {}

  Graph run() {
    Walk walk(old_);
    for (const Datum state : items(old_.get(old_.root, "states"))) {
      rename_state(state);
      walk.reach(state);
      walk.visit_each([&](NodeId id) {
        if (!old_.keys(id).empty() && old_.keys(id)[0].is(Kind::tag)) rename_tagged(id);
        for_each_child(old_, id, [&](Edge, NodeId child) { walk.reach(child); });
      });
      rename_in_state(state);
    }
    rename_keys(old_.get(old_.root, "outline"), [&](std::string_view file) { return now(file); });
    return std::move(new_);
  }

 private:
  using Slot = std::optional<std::size_t>;

  std::span<const Datum> items(Datum list) const {
    return list.is_node() ? old_.items(list.node()) : std::span<const Datum>();
  }
  Slot slot(Datum owner, std::string_view key) const {
    return owner.is_node() ? old_.find_slot(owner.node(), key) : std::nullopt;
  }
  std::string_view text(Datum value) const { return value.is(Kind::string) ? old_.text(value) : ""; }
  std::string now(std::string_view name) const { return renames_.follow(name).name; }
  std::string global_now(std::string_view name) const {
    std::string renamed = renames_.follow_global(name);
    return renamed != name && keeps_global_(state_, name, renamed) ? std::string(name) : renamed;
  }

  void set_text(Datum owner, Slot place, const std::string& renamed) {
    const Datum was = place ? old_.slots(owner.node())[*place] : Datum();
    if (place && was.is(Kind::string) && renamed != text(was))
      new_.set_slot(owner.node(), *place, new_.intern(renamed));
  }
  void rename_text(Datum owner, Slot place) {
    if (place) set_text(owner, place, now(text(old_.slots(owner.node())[*place])));
  }

  void rename_state(Datum state) {
    const std::string folder = fmt::format("{}{}", Renames::state_prefix, text(old_.get(state, "name")));
    state_ = now(folder).substr(Renames::state_prefix.size());
    set_text(state, slot(state, "name"), state_);
    late_files_.clear();
    const Datum records = old_.get(old_.get(state, Tag::changes), root::modules);
    for (const Datum record : records.is_node() ? old_.values(records.node()) : std::span<const Datum>())
      late_files_.insert(text(old_.get(record, "file")));
  }

  void rename_tagged(NodeId id) {
    const Datum node = Datum::of_node(id);
    rename_name(node, old_.find_slot(id, old_, Tag::boot));
    for (const Datum key : items(old_.get(node, Tag::cleared))) rename_name(key, slot(key, "object"));
    if (old_.get(node, Tag::fn).is(Kind::string)) rename_closure(node);
  }

  void rename_closure(Datum closure) {
    const std::string_view name = text(old_.get(closure, Tag::fn));
    const std::string_view file = file_of_function(name);
    const std::string file_now = now(file);
    set_text(closure, old_.find_slot(closure.node(), old_, Tag::fn),
             rename_function(old_, closure.node(), renames_, &outline_, notes_.functions));
    // Only a late module's locals are saved with its closures.
    if (!late_files_.contains(file)) return;
    rename_keys(closure, [&](std::string_view local) {
      const std::string renamed = now(fmt::format("{}:{}", file, local));
      return file_of_function(renamed) == file_now ? renamed.substr(file_now.size() + 1) : std::string(local);
    });
  }

  std::string id_in(Datum step) const {
    const Datum id = step.is_node() ? identity_of(old_, step).value : step;
    return id.is(Kind::integer) ? std::to_string(id.integer()) : std::string(text(id));
  }

  /// Has a name start at the last renamed record on its way, if there is one.
  bool start_at_record(Datum name) {
    const auto steps = items(name);
    for (std::size_t at = steps.size() - 1; at > 0 && !renames_.records().empty(); --at) {
      const Renames::Followed record = renames_.follow(
          fmt::format("{}{}{}", file_of_function(text(steps[0])), Renames::record_mark, id_in(steps[at])));
      if (!record.is_own) continue;
      std::vector<Datum> shorter(steps.begin() + static_cast<std::ptrdiff_t>(at), steps.end());
      shorter[0] = new_.intern(record.name);
      new_.define_list(name.node(), shorter);
      return true;
    }
    return false;
  }

  void rename_name(Datum owner, Slot place) {
    if (!place) return;
    for (std::size_t at = *place;; at = 0) {
      const Datum name = old_.slots(owner.node())[at];
      if (!name.is_node()) return rename_text(owner, at);
      // Long names share their beginnings.
      if (items(name).empty() || is_renamed_[name.node()]) return;
      is_renamed_.set(name.node(), true);
      if (start_at_record(name)) return;
      owner = name;
      const std::string_view start = items(name).size() > 1 ? text(items(name)[0]) : "";
      if (start == old_loaded_root || start == root::modules) rename_text(name, 1);
      if (start == root::globals) set_text(name, 1, global_now(text(items(name)[1])));
    }
  }

  /// Last, since it moves the table's slots. A key keeps its name if the new one is taken: it is returned.
  template <typename NameNow>
  std::string rename_keys(Datum table, NameNow name_now) {
    if (!table.is_node()) return "";
    std::vector<Field> fields = new_.fields(table.node());
    std::vector<std::string> names;
    std::map<std::string, int> claims;
    for (const Field& field : fields)
      ++claims[names.emplace_back(field.key.is(Kind::string) ? name_now(std::string(new_.text(field.key)))
                                                             : "")];
    std::string refused;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!fields[i].key.is(Kind::string) || names[i] == new_.text(fields[i].key)) continue;
      if (claims[names[i]] > 1) refused = new_.text(fields[i].key);
      if (claims[names[i]] == 1) fields[i].key = new_.intern(names[i]);
    }
    const auto own = new_.items(table.node());
    new_.define(table.node(), std::vector(own.begin(), own.end()), fields);
    return refused;
  }

  /// A global's records are saved whole, so it is their `id`, `name` or key that changes.
  void rename_whole_records(Datum globals, const std::string& record) {
    const std::string renamed = now(record);
    const std::string from = record.substr(file_of_function(record).size() + Renames::record_mark.size());
    const std::string to = renamed.substr(file_of_function(renamed).size() + Renames::record_mark.size());
    const auto file = outline_.today.file(std::string(file_of_function(renamed)));
    Walk walk(old_);
    const auto reach = [&](Datum value) {
      if (value.is_node() && old_.is_table(value.node()) && !old_.has(value.node(), Tag::boot))
        walk.reach(value);
    };
    const auto own = file ? file->assigned_globals(true) : std::set<std::string_view>();
    for (const auto [key, value] : old_.fields(globals.node())) {
      if (own.contains(global_now(text(key)))) reach(value);
    }
    walk.visit_each([&](NodeId id) {
      const Datum table = Datum::of_node(id);
      std::ranges::for_each(old_.slots(id), reach);
      if (const Field identity = identity_of(old_, table); text(identity.value) == from)
        new_.set_slot(id, new_.find_slot(id, text(identity.key)).value(), new_.intern(to));
      if (old_.get(table, from).is_node())
        rename_keys(table, [&](const std::string& key) { return key == from ? to : key; });
    });
  }

  void rename_in_state(Datum state) {
    const Datum boot = old_.get(state, Tag::boot);
    const Datum required = old_.get(boot, "requires");
    for (std::size_t at = 0; at < items(required).size(); ++at) rename_text(required, at);
    for (const Datum notes : {old_.get(boot, "tables"), old_.get(state, Tag::functions)}) {
      for (const Datum note : items(notes)) {
        rename_name(note, slot(note, "table"));
        rename_text(note, slot(note, "method"));
      }
    }
    for (const Datum alias : items(old_.get(state, "aliases"))) {
      const Datum names = old_.get(alias, "names");
      for (std::size_t at = 0; at < items(names).size(); ++at) rename_name(names, at);
    }
    const Datum records = old_.get(old_.get(state, Tag::changes), root::modules);
    for (const Datum record : records.is_node() ? old_.values(records.node()) : std::span<const Datum>())
      rename_text(record, slot(record, "file"));
    for (const Datum modules : {records, old_.get(old_.get(state, Tag::changes), old_loaded_root)})
      rename_keys(modules, [&](std::string_view module) { return now(module); });
    const Datum globals = old_.get(state, "globals");
    if (!globals.is_node()) return;
    for (const std::string& record : renames_.records()) rename_whole_records(globals, record);
    const std::string refused = rename_keys(globals, [&](const std::string& name) {
      std::string renamed = global_now(name);
      if (renamed != name) notes_.globals[{state.node(), name}] = renamed;
      return renamed;
    });
    if (!refused.empty())
      fail("migrations: \"{}\" cannot become \"{}\", since the save's state '{}' has such a global too",
           refused, global_now(refused), state_);
  }

  const Graph& old_;
  Graph new_;
  const Renames& renames_;
  const SavedOutline& outline_;
  const KeepsGlobal& keeps_global_;
  RenameNotes& notes_;
  NodeMap<bool> is_renamed_;
  /// Of the state that it is in.
  std::string state_;
  std::set<std::string_view> late_files_;
};

}  // namespace

Graph rename(const Graph& document, const Renames& renames, const SavedOutline& outline,
             const KeepsGlobal& keeps_global, RenameNotes& notes) {
  return Renamer(document, renames, outline, keeps_global, notes).run();
}

}  // namespace moonstate::detail

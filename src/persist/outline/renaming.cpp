#include "persist/outline/renaming.hpp"

#include "persist/baseline/baseline.hpp"
#include "snapshot/expect.hpp"
#include "snapshot/node_map.hpp"

namespace moonstate::detail {
namespace {

class Renamer {
 public:
  Renamer(const Graph& document, const Renames& renames)
      : old_(document), new_(document), renames_(renames) {}

  Graph run() {
    for (NodeId id = 0; id < old_.size(); ++id) {
      if (old_.keys(id).empty() || !old_.keys(id)[0].is(Kind::tag)) continue;
      const Datum node = Datum::of_node(id);
      rename_text(node, old_.find_slot(id, old_, Tag::fn));
      rename_name(node, old_.find_slot(id, old_, Tag::boot));
      for (const Datum key : items(old_.get(node, Tag::cleared))) rename_name(key, slot(key, "object"));
    }
    for (const Datum state : items(old_.get(old_.root, "states"))) rename_in_state(state);
    rename_keys(old_.get(old_.root, "outline"), renames_.files);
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

  /// A file, a module, or a function or local of a file.
  std::string renamed(std::string_view label) const {
    if (const auto module = renames_.modules.find(label); module != renames_.modules.end())
      return module->second;
    const std::string_view file = file_of_function(label);
    const auto moved = renames_.files.find(file);
    return moved == renames_.files.end() ? std::string(label)
                                         : moved->second + std::string(label.substr(file.size()));
  }

  void rename_text(Datum owner, Slot place) {
    const Datum text = place ? old_.slots(owner.node())[*place] : Datum();
    if (!place || !text.is(Kind::string)) return;
    if (const std::string now = renamed(old_.text(text)); now != old_.text(text))
      new_.set_slot(owner.node(), *place, new_.intern(now));
  }

  void rename_name(Datum owner, Slot place) {
    if (!place) return;
    for (std::size_t at = *place;; at = 0) {
      const Datum name = old_.slots(owner.node())[at];
      if (!name.is_node()) return rename_text(owner, at);
      // Long names share their beginnings.
      if (items(name).empty() || is_renamed_[name.node()]) return;
      is_renamed_.set(name.node(), true);
      owner = name;
      const Datum root = items(name)[0];
      if (root.is(Kind::string) && items(name).size() > 1 &&
          (old_.text(root) == loaded_root || old_.text(root) == modules_root))
        rename_text(name, 1);
    }
  }

  /// Last, since it moves the table's slots. A key keeps its name if the new one is taken.
  void rename_keys(Datum table, const Renames::Names& names) {
    if (!table.is_node()) return;
    std::vector<Field> fields = new_.fields(table.node());
    for (Field& field : fields) {
      const auto found = field.key.is(Kind::string) ? names.find(new_.text(field.key)) : names.end();
      if (found != names.end() && !slot(table, found->second)) field.key = new_.intern(found->second);
    }
    new_.define(table.node(), std::vector(items(table).begin(), items(table).end()), fields);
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
    const Datum records = old_.get(old_.get(state, Tag::changes), modules_root);
    for (const Datum record : records.is_node() ? old_.values(records.node()) : std::span<const Datum>())
      rename_text(record, slot(record, "file"));
    rename_keys(records, renames_.modules);
    rename_keys(old_.get(old_.get(state, Tag::changes), loaded_root), renames_.modules);
  }

  const Graph& old_;
  Graph new_;
  const Renames& renames_;
  NodeMap<bool> is_renamed_;
};

}  // namespace

Renames find_moves(const SavedOutline& outline) {
  Renames renames;
  if (!outline.has_lost_a_file()) return renames;
  for (const auto& [from, to] : find_moved_files(outline.program(), outline.today)) {
    renames.files.emplace(from, to);
    if (const std::string_view module = outline.module_name(from); !module.empty())
      renames.modules.emplace(module, outline.today.module_name(to));
  }
  return renames;
}

Graph rename(const Graph& document, const Renames& renames) { return Renamer(document, renames).run(); }

}  // namespace moonstate::detail

#include "upgrade/name/name.hpp"

#include <algorithm>
#include <utility>

#include "upgrade/identity/owned_tables.hpp"
#include "upgrade/identity/shortcuts.hpp"
#include "upgrade/name/boot_functions.hpp"
#include "upgrade/name/untouched.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {
namespace {

using Role = Baseline::Role;

class Namer {
 public:
  Namer(Graph& graph, const Origins& origins, const Baseline& baseline)
      : graph_(graph),
        origins_(origins),
        baseline_(baseline),
        boot_(baseline.graph()),
        comparison_(graph, origins, baseline),
        names_(baseline),
        owned_(graph, baseline),
        is_wanted_(origins.objects.size()) {}

  Difference run(std::uint32_t& last_rank, bool will_be_loaded) {
    std::vector<NodeId> changed;
    std::vector<NodeId> reshaped;
    std::vector<NodeId> whole;
    std::vector<NodeId> stamped;
    stamped.reserve(origins_.objects.size());
    for (NodeId id = origins_.first; id < origins_.end(); ++id) {
      if (role(id) == Role::named) {
        const bool has_changed = comparison_.has_changed(id);
        if (has_changed) changed.push_back(id);
        if (note_new_layout(id) && !has_changed && will_be_loaded) reshaped.push_back(id);
        continue;
      }
      const Origin& origin = origins_.object(id);
      if (role(id) == Role::whole) {
        whole.push_back(id);
        if (comparison_.has_changed(id)) is_touched_.set(id, true);
      }
      if (origin.upvalue == 0 && origins_.stamp(id) != 0) stamped.push_back(id);
      if (origin.upvalue == 0 && origin.type == Raw::lua_function && !is_of_repeated_file(id))
        drop_file_locals(graph_, id, baseline_, [&](NodeId cell) { return comparison_.boot_of(cell); });
      if (role(id) == Role::whole) drop_boot_functions(id);
      want_contents(id);
    }
    for (const NodeId id : changed) want(Datum::of_node(id));
    for (const NodeId id : reshaped) want(Datum::of_node(id));
    while (!wanted_.empty()) {
      const NodeId id = wanted_.back();
      wanted_.pop_back();
      rewrite_named(id);
      want_contents(id);
    }
    rank_by_age(graph_, origins_, std::move(stamped), last_rank);
    if (!will_be_loaded) return {list_changes(changed)};
    // A lone value joins a state whose own objects have their places in the eras.
    for (Birth& birth : origins_.opaque.empty() ? std::span<Birth>() : graph_.births) birth.era = 0;
    Difference difference{list_changes(changed), list_notes(whole), write_aliases(graph_, names_),
                          functions_.write()};
    const auto globals = std::ranges::find(whole, baseline_.root(globals_root),
                                           [&](NodeId id) { return comparison_.boot_of(id); });
    if (globals != whole.end())
      difference.untouched =
          write_untouched(graph_, Datum::of_node(*globals), referred_, baseline_, comparison_, is_touched_);
    std::ranges::sort(reshaped, {}, [&](NodeId id) { return origins_.stamp(id); });
    std::vector<Datum> listed;
    std::ranges::transform(reshaped, std::back_inserter(listed), Datum::of_node);
    if (!listed.empty()) difference.reshaped = graph_.add_list(listed);
    list_uses(difference);
    return difference;
  }

 private:
  struct Note {
    std::vector<Datum> cleared;
    std::vector<Datum> replaced;
    bool lost_metatable = false;
    /// One of the functions that were left out.
    Datum function;
  };

  Role role(NodeId id) const {
    const NodeId boot = comparison_.boot_of(id);
    // Without the globals there is nothing to merge a whole table into.
    return boot == no_node ? Role::none : origins_.opaque.empty() ? baseline_.role(boot) : Role::named;
  }

  /// A name without a layout leaves that of boot, so here the usual one must be spelt out.
  bool note_new_layout(NodeId id) {
    if (same_layout(graph_, id, boot_, comparison_.boot_of(id)) || origins_.opaque.contains(id)) return false;
    const auto is_other = [](Datum key) { return !key.is(Kind::integer) && !key.is(Kind::tag); };
    if (graph_.layout(id) == nullptr)
      graph_.set_layout(
          id, TableLayout::usual(graph_.items(id).size(), std::ranges::any_of(graph_.keys(id), is_other),
                                 graph_.has_holes(id)));
    return true;
  }

  bool is_of_repeated_file(NodeId closure) const {
    const FunctionCode* code = origins_.repeated_files.empty() ? nullptr : origins_.code_of(closure);
    return code != nullptr && origins_.repeated_files.contains(code->file);
  }

  void list_uses(Difference& difference) const {
    difference.codes.insert(functions_.samples.begin(), functions_.samples.end());
    for (const auto [id, code] : origins_.closures) {
      if (role(id) != Role::named || is_wanted_[id - origins_.first]) difference.codes.insert(code);
    }
    for (const NodeId root : names_.roots()) difference.roots.push_back(baseline_.label_of_root(root));
  }

  void want(Datum value) {
    if (!value.is_node() || role(value.node()) != Role::named || is_wanted_[value.node() - origins_.first])
      return;
    is_wanted_[value.node() - origins_.first] = true;
    wanted_.push_back(value.node());
  }
  void want_contents(NodeId id) {
    for_each_child(graph_, id, [&](Edge, NodeId child) { want(Datum::of_node(child)); });
  }

  /// A load takes a class's methods from today's boot, so they are not written.
  void drop_boot_functions(NodeId id) {
    const NodeId boot = comparison_.boot_of(id);
    for (const Datum key : owned_.compare_keys_of(id, boot).cleared) {
      if (key == Tag::meta) {
        notes_[id].lost_metatable = true;
      } else {
        notes_[id].cleared.push_back(graph_.adopt(boot_, key));
      }
    }
    const auto is_closure = [&](Datum value) {
      return value.is_node() && origins_.object(value.node()).type == Raw::lua_function &&
             role(value.node()) == Role::named;
    };
    if (std::ranges::none_of(graph_.values(id), is_closure)) return;
    std::vector<Field> kept;
    std::vector<Field> dropped;
    for (const Field& field : graph_.fields(id)) {
      const bool is_boots =
          field.key.is(Kind::string) && is_closure(field.value) &&
          comparison_.is_same(field.value, boot_.get(Datum::of_node(boot), graph_.text(field.key)));
      (is_boots ? dropped : kept).push_back(field);
    }
    graph_.define(id, std::vector(graph_.items(id).begin(), graph_.items(id).end()), kept);
    if (dropped.empty() || baseline_.edge(boot).parent == no_node) return;
    notes_[id].function = graph_.get(dropped.back().value, Tag::fn);
    for (const Datum closure : functions_.add_whole(id, boot, dropped)) want(closure);
  }

  void rewrite_named(NodeId id) {
    const NodeId boot = comparison_.boot_of(id);
    std::vector<Datum> items;
    std::vector<Field> fields;
    if (graph_.is_table(id)) {
      Comparison::Changes changes = comparison_.changes_of(id);
      fields = std::move(changes.fields);
      if (changes.has_new_items) {
        items.assign(graph_.items(id).begin(), graph_.items(id).end());
        fields.push_back({Tag::length, Datum::of_integer(std::ssize(items))});
      }
      add_cleared(changes.cleared, fields);
      functions_.add_named(boot);
    } else if (graph_.has(id, Tag::fn)) {
      fields = code_fields(graph_, id);
    } else {
      const NodeId owner = baseline_.edge(boot).parent;
      const bool is_globals_object = owner != no_node && baseline_.role(owner) == Role::whole;
      if (is_globals_object || comparison_.has_changed(id)) {
        fields = graph_.fields(id);
      } else if (graph_.has(id, Tag::type)) {
        fields.push_back({Tag::type, graph_.get(Datum::of_node(id), Tag::type)});
      }
    }
    fields.push_back({Tag::boot, names_.write(graph_, boot)});
    graph_.define(id, items, fields);
  }

  void add_cleared(const std::vector<Datum>& keys, std::vector<Field>& fields) {
    std::vector<Datum> cleared;
    for (const Datum key : keys) {
      if (key == Tag::meta) {
        fields.push_back({Tag::meta, Datum::of_boolean(false)});
      } else if (!key.is_node()) {
        cleared.push_back(graph_.adopt(boot_, key));
      } else if (baseline_.role(key.node()) != Role::none) {
        cleared.push_back(graph_.add_record({{graph_.intern("object"), names_.write(graph_, key.node())}}));
      } else {
        // A load drops each key that has no name; this says that there is such work to do.
        cleared.push_back(graph_.add_record({}));
      }
    }
    if (!cleared.empty()) fields.push_back({Tag::cleared, graph_.add_list(cleared)});
  }

  Datum list_changes(std::vector<NodeId> changed) {
    std::ranges::sort(changed, {}, [&](NodeId id) {
      return std::pair(origins_.object(id).upvalue == 0, origins_.stamp(id));
    });
    std::set<std::string> labels;
    std::vector<Field> fields;
    for (const NodeId id : changed) {
      std::string label = names_.label(comparison_.boot_of(id));
      while (!labels.insert(label).second) label += "'";
      fields.push_back({graph_.add_string(label), Datum::of_node(id)});
    }
    return fields.empty() ? Datum() : graph_.add_record(fields);
  }

  Datum list_notes(const std::vector<NodeId>& whole) {
    std::vector<bool> is_in_place(boot_.size());
    for (const NodeId id : whole) {
      for (const OwnedTables::Pair& pair : owned_.children(id, comparison_.boot_of(id))) {
        const Datum key = graph_.slot_key(id, pair.slot);
        if (comparison_.boot_of(pair.saved) == pair.boot) {
          is_in_place[pair.boot] = true;
        } else {
          notes_[id].replaced.push_back(key == Tag::meta ? Datum() : key);
          has_doubt_.insert(pair.saved);
        }
      }
    }
    std::vector<NodeId> noted;
    const auto has_moved = [&](NodeId id) {
      const NodeId boot = comparison_.boot_of(id);
      const bool is_data_root =
          baseline_.edge(boot).parent == no_node && baseline_.kind_of_root(boot) == Root::Kind::data;
      return !is_data_root && (!is_in_place[boot] || has_doubt_.contains(id));
    };
    std::ranges::copy_if(whole, std::back_inserter(noted),
                         [&](NodeId id) { return has_moved(id) || notes_.contains(id); });
    std::ranges::sort(noted, {}, [&](NodeId id) { return origins_.stamp(id); });
    std::vector<Datum> list;
    for (const NodeId id : noted) {
      const Note& note = notes_[id];
      const NodeId boot = comparison_.boot_of(id);
      const auto keys = [&](const std::vector<Datum>& all) {
        return all.empty() ? Datum() : graph_.add_list(all);
      };
      const bool needs_reference = has_moved(id) || !note.function.is_nil() || names_.has_item_step(boot);
      if (needs_reference) referred_.push_back(id);
      list.push_back(graph_.add_record(
          {{graph_.intern("table"), names_.write(graph_, boot)},
           {graph_.intern("is"), needs_reference ? Datum::of_node(id) : Datum()},
           {graph_.intern("cleared"), keys(note.cleared)},
           {graph_.intern("replaced"), keys(note.replaced)},
           {graph_.intern("metatable"), note.lost_metatable ? Datum::of_boolean(false) : Datum()},
           {graph_.intern("method"), note.function}}));
    }
    return list.empty() ? Datum() : graph_.add_list(list);
  }

  Graph& graph_;
  const Origins& origins_;
  const Baseline& baseline_;
  const Graph& boot_;
  Comparison comparison_;
  NameWriter names_;
  BootFunctionWriter functions_{graph_, names_};
  OwnedTables owned_;
  std::vector<bool> is_wanted_;
  std::vector<NodeId> wanted_;
  std::unordered_map<NodeId, Note> notes_;
  std::set<NodeId> has_doubt_;
  NodeMap<bool> is_touched_;
  /// The `is` of the notes.
  std::vector<NodeId> referred_;
};

}  // namespace

std::vector<Field> code_fields(const Graph& graph, NodeId closure) {
  std::vector<Field> fields = graph.fields(closure);
  std::erase_if(fields, [](const Field& field) { return !field.key.is(Kind::tag); });
  return fields;
}

void drop_file_locals(Graph& graph, NodeId closure, const Baseline& baseline,
                      const std::function<NodeId(NodeId)>& boot_of) {
  const Datum name = graph.get(Datum::of_node(closure), Tag::fn);
  if (name.is_nil()) return;
  std::string label(file_of_function(graph.text(name)));
  const std::size_t file_size = label.size();
  std::vector<Field> fields = graph.fields(closure);
  std::erase_if(fields, [&](const Field& field) {
    const NodeId cell = field.key.is(Kind::string) ? boot_of(field.value.node()) : no_node;
    if (cell == no_node) return false;
    label.resize(file_size);
    return baseline.root(label.append(":").append(graph.text(field.key))) == cell;
  });
  graph.define(closure, {}, fields);
}

void rank_by_age(Graph& graph, const Origins& origins, std::vector<NodeId> stamped,
                 std::uint32_t& last_rank) {
  std::vector<std::pair<std::uint64_t, NodeId>> by_age;
  by_age.reserve(stamped.size());
  for (const NodeId id : std::exchange(stamped, {})) by_age.emplace_back(origins.stamp(id), id);
  // They come in long ascending runs, which a merge sort likes.
  std::ranges::stable_sort(by_age, {}, [](const auto& entry) { return entry.first; });
  graph.births.resize(graph.size());
  for (const auto& [stamp, id] : by_age)
    graph.births[id] = {++last_rank, static_cast<std::uint32_t>(Stamp::era(stamp))};
}

Difference name_boot_objects(Graph& graph, const Origins& origins, const Baseline& baseline,
                             std::uint32_t& last_rank, bool will_be_loaded) {
  return Namer(graph, origins, baseline).run(last_rank, will_be_loaded);
}

}  // namespace moonstate::detail

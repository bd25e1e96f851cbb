#include "plan/late_modules.hpp"

#include <deque>

#include "graph/content.hpp"
#include "graph/field_paths.hpp"
#include "graph/path.hpp"
#include "upgrade/name/name.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {
namespace {

/// Walks the tables of the new runs beside the saved ones.
class LateMerge {
 public:
  LateMerge(Rehearsal& rehearsal, const Baseline& present, LoadReport& report)
      : rehearsal_(rehearsal),
        report_(report),
        new_(rehearsal.graph),
        origins_(rehearsal.captured.origins),
        present_(present),
        old_(present.graph()) {}

  Policy run(const std::map<std::string, NodeId>& new_locals) {
    for (const LateModule& module : rehearsal_.modules) {
      const Datum fresh = new_.get(new_root(loaded_root), module.name);
      find_paths(fresh, module);
      offer({old_.get(old_root(loaded_root), module.name), fresh, module.name});
      update_record(module);
    }
    share_locals(new_locals);
    for (const auto [key, value] : new_.fields(new_root(globals_root).node())) {
      if (key.is(Kind::string))
        offer({old_.get(old_root(globals_root), new_.text(key)), value, std::string(new_.text(key))});
    }
    pair_tables();
    // New globals and the modules that the new code requires stay.
    for (const char* root : {globals_root, loaded_root, modules_root, transient_root}) add_new_entries(root);
    use_old_objects();
    for (const auto& [table, fields] : additions_) new_.define(table, {}, fields);
    // Only what is new counts when the document is searched for what cannot be saved.
    std::vector<Datum> parts;
    std::set<NodeId> seen;
    for (const Policy::Given& given : policy_.given) {
      if (!seen.insert(given.saved).second) continue;
      if (given.action == Plan::Action::use_cell) {
        new_.set_slot(given.saved, 0, {});
      } else if (given.action != Plan::Action::use) {
        parts.push_back(Datum::of_node(given.saved));
      } else if (new_.is_table(given.saved) || new_.has(given.saved, Tag::refused)) {
        new_.define(given.saved, {}, {});
      }
    }
    new_.root = new_.add_record({{new_.intern("new"), new_.add_list(parts)}});
    return std::move(policy_);
  }

 private:
  struct Path {
    std::uint32_t hash;
    const std::set<std::string>* had;
  };

  /// A saved value, and what stands in its place in the new run.
  struct Counterpart {
    Datum saved;
    Datum fresh;
    /// For people, less its middle if it is long.
    std::string path;
    std::string key;
  };

  void offer(Counterpart values) {
    constexpr std::size_t longest_path = 200;
    if (values.path.size() > longest_path) values.path.replace(longest_path / 4, longest_path / 2, "...");
    if (values.saved.is_node()) unpaired_.push_back(std::move(values));
  }

  /// Whether the saved value is to give way to a literal that the patch has put in its place.
  bool follows_literal(TunedLiterals::Place place, const Counterpart& values) {
    if (values.saved.is_nil() || same_scalar(old_, values.saved, new_, values.fresh) ||
        !rehearsal_.literals.has_come(place, new_, values.fresh))
      return false;
    const bool is_untouched = rehearsal_.literals.has_gone(place, old_, values.saved);
    if (is_untouched && rehearsal_.follows_literals) {
      report_.followed.push_back(
          fmt::format("{}: {} -> {}", values.path, spell(old_, values.saved), spell(new_, values.fresh)));
      return true;
    }
    report_.not_arrived.push_back(values.path + (is_untouched ? ": a module that play required pins its data"
                                                              : ": play has changed it"));
    return false;
  }

  Datum new_root(const char* label) const { return rehearsal_.captured.roots.at(label).value; }
  Datum old_root(const char* label) const { return Datum::of_node(present_.root(label)); }
  bool is_new(Datum value) const {
    return value.is_node() &&
           (origins_.stamp(value.node()) & ~Stamp::finalizable) > rehearsal_.last_old_stamp;
  }

  /// Its saved table is to gain the fields that are added to the result.
  std::vector<Field>& pair(Datum fresh, Datum saved) {
    policy_.given.push_back({fresh.node(), saved.node(), Plan::Action::change_table});
    return additions_[fresh.node()];
  }

  /// Each table of a module's value gets the path that `had` would give it.
  void find_paths(Datum value, const LateModule& module) {
    std::set<std::string>& had = had_.emplace_back();
    for (std::size_t at = 0; at < module.had.size(); at += 8) had.insert(module.had.substr(at, 8));
    std::map<NodeId, Path> paths;
    Walk walk(new_);
    const auto reach = [&](Datum table, std::uint32_t hash) {
      if (is_new(table) && new_.is_table(table.node()) && walk.reach(table))
        paths[table.node()] = {hash, &had};
    };
    reach(value, 0);
    walk.visit_each([&](NodeId id) {
      const std::uint32_t parent = paths[id].hash;
      for (const auto [key, field] : new_.fields(id)) {
        if (key.is(Kind::string)) reach(field, path_hash(parent, new_.text(key)));
      }
      for (const Datum item : new_.items(id)) {
        const Datum identity = identity_of(new_, item).value;
        if (identity.is_nil()) continue;
        reach(item, item_path_hash(parent, identity.is(Kind::string) ? std::string(new_.text(identity))
                                                                     : std::to_string(identity.integer())));
      }
    });
    for (const auto& [table, path] : paths) paths_.emplace(table, path);
  }

  void update_record(const LateModule& module) {
    const Datum fresh = new_.get(new_root(modules_root), module.name);
    const Datum saved = old_.get(old_root(modules_root), module.name);
    if (!can_pair(saved, fresh)) return;
    std::vector<Field>& fields = pair(fresh, saved);
    for (const char* key : {"source", "had"}) fields.push_back({new_.intern(key), new_.get(fresh, key)});
  }

  /// What is new must share the saved module's locals, not have those of the second run.
  void share_locals(const std::map<std::string, NodeId>& new_locals) {
    for (const auto& [label, saved] : find_file_locals(old_, present_.origins(), 0)) {
      const auto fresh = rehearsal_.locals.find(label);
      if (fresh == rehearsal_.locals.end()) continue;
      const Counterpart values{old_.slots(saved)[0], new_.slots(fresh->second)[0], label};
      const bool is_filled =
          new_locals.contains(label) ||
          follows_literal({"", std::string_view(label).substr(label.rfind(':') + 1)}, values);
      policy_.given.push_back(
          {fresh->second, saved, is_filled ? Plan::Action::fill_cell : Plan::Action::use_cell});
      offer(values);
    }
  }

  bool can_pair(Datum saved, Datum fresh) const {
    return saved.is_node() && old_.is_table(saved.node()) && is_new(fresh) && new_.is_table(fresh.node()) &&
           !additions_.contains(fresh.node()) && !have_different_ids(new_, fresh, old_, saved);
  }

  void pair_tables() {
    // Play may have pointed a shortcut at another table, so one that has several references waits its turn.
    std::vector<int> references(new_.size());
    for (NodeId id = 0; id < new_.size(); ++id) {
      if (id == new_root(loaded_root).node()) continue;
      for_each_child(new_, id, [&](Edge edge, NodeId child) {
        references[child] += child != id && !edge.is_key ? 1 : 0;
      });
    }
    std::deque<Counterpart> waiting;
    std::set<NodeId> taken;
    while (!unpaired_.empty() || !waiting.empty()) {
      const bool has_waited = unpaired_.empty();
      Counterpart next = std::move((has_waited ? waiting : unpaired_).front());
      (has_waited ? waiting : unpaired_).pop_front();
      if (!can_pair(next.saved, next.fresh)) continue;
      if (!has_waited && references[next.fresh.node()] > 1 && new_.items(next.fresh.node()).empty()) {
        waiting.push_back(std::move(next));
      } else if (taken.insert(next.saved.node()).second || !has_waited) {
        pair_contents(next);
      }
    }
  }

  void pair_contents(const Counterpart& tables) {
    const Datum saved = tables.saved;
    const Datum fresh = tables.fresh;
    const Datum id = identity_of(new_, fresh).value;
    const std::string_view record = id.is(Kind::string) ? new_.text(id) : tables.key;
    std::vector<Field>& added = pair(fresh, saved);
    const auto path = paths_.find(fresh.node());
    for (const Field field : new_.fields(fresh.node())) {
      if (!field.key.is(Kind::string)) continue;
      const std::string_view key = new_.text(field.key);
      const Datum kept = old_.get(saved, key);
      // Under a local it is not known which fields play cleared, so only functions are added there.
      const bool is_added =
          path != paths_.end()
              ? !path->second.had->contains(fmt::format("{:08x}", path_hash(path->second.hash, key)))
              : !new_.get(field.value, Tag::fn).is_nil();
      Counterpart values{kept, field.value, tables.path + step_for_key(new_, field.key), std::string(key)};
      if (kept.is_nil() ? is_added : follows_literal({record, key}, values)) added.push_back(field);
      offer(std::move(values));
    }
    const auto saved_records = records_by_identity(old_, saved.node());
    const auto fresh_records = records_by_identity(new_, fresh.node());
    for (const auto& [identity, slot] : std::map(fresh_records.begin(), fresh_records.end())) {
      if (const auto own = saved_records.find(identity); own != saved_records.end())
        offer({old_.items(saved.node())[own->second], new_.items(fresh.node())[slot],
               tables.path + step_to(old_, saved.node(), own->second)});
    }
  }

  void add_new_entries(const char* root) {
    std::vector<Field>& added = pair(new_root(root), old_root(root));
    for (const Field field : new_.fields(new_root(root).node())) {
      if (!field.key.is(Kind::string) || !old_.get(old_root(root), new_.text(field.key)).is_nil()) continue;
      // Play had removed it from `package.loaded`.
      const bool was_unloaded = root == std::string_view(loaded_root) &&
                                !old_.get(old_root(modules_root), new_.text(field.key)).is_nil();
      const bool was_cleared =
          root == std::string_view(globals_root) && rehearsal_.old_globals.contains(new_.text(field.key));
      if (!was_unloaded && !was_cleared) added.push_back(field);
    }
  }

  /// They differ only where a boot does not repeat.
  bool is_alike(NodeId copy, NodeId real) const {
    const Origin& ours = origins_.object(copy);
    const Origin& theirs = present_.origins().object(real);
    return ours.type == theirs.type && ours.is_cell() == theirs.is_cell();
  }

  void use_old_objects() {
    const Origins& own = present_.origins();
    std::unordered_map<std::uint64_t, NodeId> by_stamp;
    for (NodeId id = 0; id < own.end(); ++id) by_stamp.emplace(own.stamp(id), id);
    std::vector<NodeId> born;
    for (NodeId id = 0; id < origins_.end(); ++id) {
      const Origin& origin = origins_.object(id);
      if (origins_.stamp(id) == 0) continue;
      const auto found = is_new(Datum::of_node(id)) ? by_stamp.end() : by_stamp.find(origins_.stamp(id));
      if (found != by_stamp.end() && is_alike(id, found->second)) {
        policy_.given.push_back(
            {id, found->second, origin.is_cell() ? Plan::Action::use_cell : Plan::Action::use});
      } else if (!origin.is_cell()) {
        born.push_back(id);
      }
    }
    std::uint32_t last_rank = 0;
    rank_by_age(new_, origins_, std::move(born), last_rank);
  }

  Rehearsal& rehearsal_;
  LoadReport& report_;
  Graph& new_;
  const Origins& origins_;
  const Baseline& present_;
  const Graph& old_;
  std::deque<std::set<std::string>> had_;
  std::unordered_map<NodeId, Path> paths_;
  std::deque<Counterpart> unpaired_;
  std::map<NodeId, std::vector<Field>> additions_;
  Policy policy_;
};

}  // namespace

std::vector<LateModule> find_late_modules(const Graph& document, Datum state) {
  const Datum records = document.get(document.get(state, Tag::changes), modules_root);
  std::vector<LateModule> modules;
  for (const Field& record : records.is_node() ? document.fields(records.node()) : std::vector<Field>()) {
    const auto text = [&](std::string_view key) {
      const Datum value = document.get(record.value, key);
      return std::string(value.is(Kind::string) ? document.text(value) : "");
    };
    if (!record.key.is(Kind::string) || text("source").empty()) continue;
    const Datum end = document.get(record.value, "last");
    modules.push_back(
        {std::string(document.text(record.key)), text("file"), text("source"), text("had"),
         document.get(document.get(document.get(document.root, "outline"), text("file")), "late"),
         end.is_node() ? document.birth(end.node()).rank : 0});
  }
  std::ranges::stable_sort(modules, {}, &LateModule::rank);
  return modules;
}

std::map<std::string, NodeId> find_file_locals(const Graph& graph, const Origins& origins,
                                               std::uint64_t younger_than) {
  std::map<std::string, NodeId> locals;
  for (const auto [closure, code] : origins.closures) {
    for (const UpvalueFacts& upvalue : code->facts.upvalues) {
      const NodeId cell = graph.get(Datum::of_node(closure), upvalue.name).node();
      const bool is_young = origins.stamp(upvalue.name == "_ENV" ? closure : cell) > younger_than;
      if (upvalue.file_level && is_young) locals.emplace(code->file + ":" + upvalue.name, cell);
    }
  }
  return locals;
}

Policy policy_for_late_modules(Rehearsal& rehearsal, const Baseline& present,
                               const std::map<std::string, NodeId>& new_locals, LoadReport& report) {
  return LateMerge(rehearsal, present, report).run(new_locals);
}

}  // namespace moonstate::detail

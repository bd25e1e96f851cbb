#include "plan/table_functions.hpp"

#include <fmt/ranges.h>

#include "graph/expect.hpp"

namespace moonstate::detail {

TableFunctionPlanner::TableFunctionPlanner(Resolution& resolution, FunctionFinder& functions,
                                           const TablePlanner& tables)
    : work_(resolution),
      document_(resolution.document),
      functions_(functions),
      tables_(tables),
      entries_(expect_list(document_, resolution.policy.functions, "`$functions`")) {}

std::vector<Field> TableFunctionPlanner::fields_of(Datum entry, const char* part) const {
  const Datum table = document_.get(entry, part);
  if (table.is_nil()) return {};
  std::vector<Field> fields = document_.fields(expect_table(document_, table, "a part of `$functions`"));
  for (const Field& field : fields) expect_text(document_, field.key, "a key in `$functions`");
  return fields;
}

const std::vector<NodeId>& TableFunctionPlanner::tables_with(const FunctionCode* code) {
  if (holders_) return (*holders_)[code];
  auto& holders = holders_.emplace();
  const Baseline& baseline = *work_.baseline;
  for (NodeId id = 0; id < baseline.graph().size(); ++id) {
    if (baseline.role(id) == Baseline::Role::none || baseline.edge(id).parent == no_node ||
        !baseline.graph().is_table(id))
      continue;
    for (const Datum value : baseline.graph().values(id)) {
      if (const FunctionCode* held = value.is_node() ? baseline.origins().code_of(value.node()) : nullptr)
        holders[held].push_back(id);
    }
  }
  return holders[code];
}

/// The table that holds one of the class's own functions, and clearly has most keys in common with it.
NodeId TableFunctionPlanner::find_class(Datum entry, const std::set<NodeId>& taken) {
  const Graph& boot = work_.baseline->graph();
  const std::vector<Field> methods = fields_of(entry, "methods");
  const Datum name = document_.get(entry, "table");
  const Datum last_step =
      name.is_node() && !document_.items(name.node()).empty() ? document_.items(name.node()).back() : Datum();
  std::set<NodeId> candidates;
  for (const Field& method : methods) {
    const FunctionCode* code = method.value.is_node() ? functions_.find_sample(method.value) : nullptr;
    if (code != nullptr) candidates.insert(tables_with(code).begin(), tables_with(code).end());
  }
  // A class library may keep a class's methods in two tables, which their own keys tell apart.
  std::multimap<std::pair<double, bool>, NodeId, std::greater<>> ranked;
  for (const NodeId table : candidates) {
    const auto is_function = [&](Datum value) { return !boot.get(value, Tag::fn).is_nil(); };
    const auto shared = std::ranges::count_if(methods, [&](const Field& method) {
      return is_function(boot.get(Datum::of_node(table), document_.text(method.key)));
    });
    const auto all = std::ssize(methods) + std::ranges::count_if(boot.values(table), is_function) - shared;
    const Edge& edge = work_.baseline->edge(table);
    if (!taken.contains(table) && 2 * shared > std::ssize(methods) && 3 * shared > all)
      ranked.emplace(
          std::pair(static_cast<double>(shared) / static_cast<double>(all),
                    same_scalar(document_, last_step, boot, boot.slot_key(edge.parent, edge.slot))),
          table);
  }
  return !ranked.empty() && ranked.count(ranked.begin()->first) == 1 ? ranked.begin()->second : no_node;
}

void TableFunctionPlanner::find_renamed_classes() {
  std::set<NodeId> taken;
  std::vector<Datum> lost;
  for (const Datum entry : entries_) {
    const Datum name = document_.get(entry, "table");
    if (name.is_nil()) continue;
    const NodeId found = work_.names.value().find(name).node;
    if (found == no_node) lost.push_back(entry);
    taken.insert(found);
  }
  for (const Datum entry : lost) {
    const Datum name = document_.get(entry, "table");
    // It may lie in a class that has just been found.
    const NodeId found = work_.names.value().find(name).node == no_node ? find_class(entry, taken) : no_node;
    if (taken.insert(found).second && found != no_node) work_.names.value().redirect(name, false, {found});
  }
}

std::set<NodeId> TableFunctionPlanner::tables_without_methods() const {
  std::set<NodeId> tables;
  for (const Datum entry : entries_) {
    if (document_.get(entry, "methods").is_nil())
      tables.insert(expect_table(document_, document_.get(entry, "is"), "`is`"));
  }
  return tables;
}

void TableFunctionPlanner::note_lost_methods(Datum entry, NodeId partner) {
  std::vector<std::string> lost;
  for (const Field& method : fields_of(entry, "methods")) {
    if (!work_.baseline->graph().find_slot(partner, document_, method.key))
      lost.push_back(spell(document_, method.key));
  }
  if (lost.empty()) return;
  work_.plan.report.noted.push_back(
      fmt::format("{} no longer has the {} {}", spell_name(document_, document_.get(entry, "table")),
                  lost.size() == 1 ? "method" : "methods", fmt::join(lost, ", ")));
}

/// Whether what boot now has under the same keys was put there on purpose. A callback without a name may only
/// have been shifted by a counter.
bool TableFunctionPlanner::follows_patch(Datum closure, Datum todays) {
  if (todays.is_nil()) return false;
  const FunctionCode* now = todays.is_node() ? work_.baseline->origins().code_of(todays.node()) : nullptr;
  const FunctionMatch& match = functions_.find(closure.node());
  if (match.was == nullptr || match.was->is_declared || match.code == now) return true;
  return match.code == nullptr && (now == nullptr || !functions_.is_taken(*now));
}

void TableFunctionPlanner::plan() {
  for (const Datum entry : entries_) {
    const Datum table = document_.get(entry, "is");
    const NodeId partner = table.is_nil() ? work_.names.value().find(document_.get(entry, "table")).node
                                          : tables_.partner_of(expect_table(document_, table, "`is`"));
    if (partner != no_node) note_lost_methods(entry, partner);
    const bool is_sure = partner != no_node && document_.get(entry, "by_place").is_nil();
    for (const auto [key, closure] : fields_of(entry, "others")) {
      if (table.is_nil() || document_.get(closure, Tag::fn).is_nil())
        fail_invalid("`others` must hold the functions of a table");
      const bool is_stand_in =
          work_.policy.stand_ins != nullptr && work_.policy.stand_ins->contains(closure.node());
      if (is_sure && !is_stand_in &&
          follows_patch(closure, work_.baseline->graph().get(Datum::of_node(partner), document_.text(key))))
        continue;
      work_.note_home(closure.node(), table.node(), key);
      work_.start_at(table);
      work_.start_at(closure);
      work_.plan.added_fields.push_back({table, {key, closure}});
    }
  }
}

}  // namespace moonstate::detail

#include "merge/evidence.hpp"

#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/record_id.hpp"
#include "merge/literal_values.hpp"

namespace moonstate::detail {

Evidence::Evidence(const Side& old_side, const Side& new_side, const SourceChange& source,
                   const Chance& chance, bool is_repeatable)
    : old_(old_side), new_(new_side), source_(source.is_known() ? &source : nullptr), chance_(&chance) {
  is_repeatable_ = is_trusting() || (is_repeatable && !has_counter_moved());
  if (!is_trusting() && is_repeatable_) counted_ = source.usage().list_counted();
}

/// A literal may reach its place through variables, and through the parameters of functions.
const std::vector<std::string>& Evidence::targets_of(std::string_view name) const {
  constexpr std::size_t most_names = 24;
  if (const auto known = targets_.find(name); known != targets_.end()) return known->second;
  const Usage& usage = source_->usage();
  std::vector<std::string_view> names = {name};
  std::vector<std::string> targets;
  for (std::size_t next = 0; next < std::min(names.size(), most_names); ++next) {
    targets.emplace_back(names[next]);
    if (const auto places = usage.parameters.find(names[next]); places != usage.parameters.end())
      targets.insert(targets.end(), places->second.begin(), places->second.end());
    const auto sources = usage.sources.find(names[next]);
    if (sources == usage.sources.end()) continue;
    std::ranges::copy_if(sources->second, std::back_inserter(names), [&](std::string_view other) {
      return names.size() < most_names && std::ranges::count(names, other) == 0;
    });
  }
  return targets_.emplace(name, std::move(targets)).first->second;
}

bool Evidence::is_counted(std::string_view name) const {
  return !counted_.empty() && std::ranges::any_of(targets_of(name), [&](const std::string& target) {
    return counted_.contains(target);
  });
}

bool Evidence::is_spelled(Age age, Named named) const {
  const std::optional<Literal> literal =
      is_trusting() ? std::nullopt : literal_of(side(age).graph, named.value);
  if (!literal) return is_trusting();
  const auto has_changed = [&](std::string_view target) {
    return age == old ? source_->has_lost(word_of(target, *literal))
                      : source_->has_gained(word_of(target, *literal));
  };
  if (std::ranges::any_of(
          named.records, [&](std::string_view record) { return has_changed(target_in(record, named.name)); }))
    return true;
  const auto former = source_->former_names.find(named.name);
  return std::ranges::any_of(targets_of(named.name), has_changed) ||
         (age == old && former != source_->former_names.end() && has_changed(former->second));
}

bool Evidence::is_written_key(Age age, Datum key, NodeId holder) const {
  if (key.is(Kind::tag) || key.is(Kind::boolean) || has_steady_shape(holder)) return true;
  if (!key.is(Kind::string)) return false;
  const std::string_view text = side(age).graph.text(key);
  return source_->has_name(text) || (age == old && source_->had_name(text));
}

bool Evidence::is_generated_id(Age age, Datum key, Datum value) const {
  const Graph& graph = side(age).graph;
  if (is_trusting() || !key.is(Kind::string) || graph.text(key) != identity_keys[0]) return false;
  if (value.is(Kind::integer))
    return !source_->spells(age == old, targets_of(identity_keys[0]), value.integer());
  return value.is(Kind::string) && !is_repeatable_ && !source_->has_name(graph.text(value)) &&
         !source_->had_name(graph.text(value));
}

Datum Evidence::written_id(Age age, NodeId record) const {
  const Side& own = side(age);
  const Datum contents = own.contents(Datum::of_node(record));
  for (const std::string_view name : identity_keys) {
    const auto slot =
        is_table(own.graph, contents) ? own.graph.find_slot(contents.node(), name) : std::nullopt;
    const Datum value = slot ? own.graph.slots(contents.node())[*slot] : Datum();
    // A closure goes by its upvalue of that name.
    if (const Datum cell =
            is_closure(own.graph, contents) ? own.contents(own.graph.get(contents, name)) : Datum();
        inside_cell(own.graph, cell).is(Kind::string))
      return inside_cell(own.graph, cell);
    if (!slot || !can_identify(value)) continue;
    const Datum key = own.graph.slot_key(contents.node(), *slot);
    if (!is_generated_id(age, key, value) && (is_trusting() || age == old || !chance_->decides(record, key) ||
                                              source_->has_name(own.graph.text_or_empty(value))))
      return value;
  }
  return {};
}

/// A counter is a variable or a field that a function steps from its own value.
bool Evidence::has_counter_moved() const {
  struct Pair {
    NodeId old, fresh;
    std::string_view name;
  };
  std::vector<Pair> queue;
  NodeMap<bool> is_met;
  const auto meet = [&](Datum a, Datum b, std::string_view name) {
    if (!a.is_node() || !b.is_node() || old_.contents(a.node()) == no_node || is_met[a.node()]) return;
    is_met.set(a.node(), true);
    queue.push_back({old_.contents(a.node()), b.node(), name});
  };
  for (const auto& [label, value] : old_.roots) {
    if (const auto own = new_.roots.find(label); own != new_.roots.end())
      meet(value, own->second, root::name_of_local(label));
  }
  const Usage::Names& stepped = source_->usage().stepped;
  // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const Pair pair = queue[next];
    for (const auto [key, now] : new_.graph.fields(pair.fresh)) {
      const std::string_view name = key == Tag::cell ? pair.name : new_.graph.text_or_empty(key);
      const Datum was = name.empty() ? Datum() : old_.graph.at(pair.old, new_.graph, key);
      meet(was, now, name);
      const bool has_moved =
          !was.is_nil() && !was.is_node() && !now.is_node() && !same_scalar(old_.graph, was, new_.graph, now);
      if (has_moved && stepped.contains(name) && !is_spelled(name, was, now) &&
          !chance_->decides(pair.fresh, key))
        return true;
    }
  }
  // One that no function has kept since boot cannot be compared.
  for (const auto& [label, variable] : source_->usage().variables) {
    if (variable.reads_itself && root::is_local(label) && !new_.roots.contains(label) &&
        source_->running.contains(std::string(root::file_of_local(label))))
      return true;
  }
  // Nor can one that the patch has renamed or moved.
  return std::ranges::any_of(new_.roots, [&](const auto& entry) {
    const Datum now = inside_cell(new_.graph, entry.second);
    const std::string_view name = root::name_of_local(entry.first);
    return now != entry.second && !now.is_node() && !old_.roots.contains(entry.first) &&
           stepped.contains(name) &&
           !source_->spells(false, targets_of(name), literal_of(new_.graph, now).value_or(false));
  });
}

}  // namespace moonstate::detail

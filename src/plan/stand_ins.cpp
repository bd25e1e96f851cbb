#include "plan/stand_ins.hpp"

#include "graph/content.hpp"
#include "graph/expect.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {
namespace {

std::vector<Datum> items_of(const Graph& graph, Datum list) {
  return list.is_node() ? std::vector(graph.items(list.node()).begin(), graph.items(list.node()).end())
                        : std::vector<Datum>();
}

std::vector<Field> fields_in(const Graph& graph, Datum record) {
  return record.is_node() ? graph.fields(record.node()) : std::vector<Field>();
}

/// The `id` or `name` of the record that a name ends at.
Field identity_in_name(Graph& graph, Datum name) {
  const std::vector<Datum> steps = items_of(graph, name);
  if (steps.size() > 1) return identity_of(graph, steps.back());
  const Datum root = steps.empty() ? name : steps[0];
  const std::string label(root.is(Kind::string) ? graph.text(root) : "");
  const std::size_t mark = label.find(Renames::record_mark);
  return mark == std::string::npos ? Field()
                                   : Field{graph.intern("id"), graph.intern(label.substr(mark + 2))};
}

/// Turns papers back into the structure of a document.
class Unmasker {
 public:
  Unmasker(Graph& graph, Origins& origins) : graph_(graph), origins_(origins), structure_(graph) {}

  void unmask(NodeId id, Datum papers) {
    forget_age(papers);
    std::vector<Field> fields = tags_of(papers);
    if (fields.empty()) return;
    const bool is_table = graph_.is_table(id);
    const std::vector<Datum> items = items_of(graph_, is_table ? Datum::of_node(id) : Datum());
    const auto has = [&](Datum key) { return std::ranges::count(fields, key, &Field::key) != 0; };
    const bool had_length =
        std::erase_if(fields, [](const Field& field) { return field.key == Tag::length; }) != 0;
    if (had_length || !items.empty()) fields.push_back({Tag::length, Datum::of_integer(std::ssize(items))});
    const Datum added = forget_age(graph_.get(papers, "added"));
    for (const Field& field : fields_in(graph_, is_table ? Datum::of_node(id) : Datum())) {
      const Datum given = field.key.is(Kind::string) ? graph_.get(added, graph_.text(field.key)) : Datum();
      if (field.key == Tag::meta && has(Tag::meta))
        std::erase_if(fields, [](const Field& own) { return own.key == Tag::meta; });
      if (given != field.value && !same_scalar(graph_, given, graph_, field.value)) fields.push_back(field);
    }
    for (const Field& cell : fields_in(graph_, forget_age(graph_.get(papers, "cells")))) {
      fields.push_back(cell);
      if (graph_.get(cell.value, "tags").is_nil()) continue;
      std::vector<Field> tags = tags_of(forget_age(cell.value));
      if (tags.empty() || !graph_.get(cell.value, "is_nil").is_nil()) tags.push_back({Tag::cell, {}});
      graph_.define(cell.value.node(), {}, tags);
    }
    graph_.define(id, items, fields);
    std::ranges::copy(items_of(graph_, forget_age(graph_.get(papers, "parts"))), std::back_inserter(parts));
  }

  std::vector<Datum> parts;

 private:
  /// Structure has no place in the order of creation.
  Datum forget_age(Datum value) {
    if (value.is_node()) origins_.stamps[value.node() - origins_.first] = 0;
    return value;
  }

  std::vector<Field> tags_of(Datum owner) {
    std::vector<Field> tags = fields_in(graph_, forget_age(graph_.get(owner, "tags")));
    for (Field& tag : tags) {
      tag.key = static_cast<Tag>(std::ranges::find(tag_names, graph_.text(tag.key)) - tag_names.begin());
      if (tag.key != Tag::cell) structure_.reach(tag.value);
    }
    structure_.visit_each([&](NodeId id) {
      forget_age(Datum::of_node(id));
      for (const Datum value : graph_.slots(id)) structure_.reach(value);
    });
    return tags;
  }

  Graph& graph_;
  Origins& origins_;
  Walk structure_;
};

}  // namespace

std::string_view comeback_of(const Graph& document, NodeId id) {
  const Datum value = document.get(Datum::of_node(id), Tag::missing);
  if (value.is_nil()) return "";
  for (const std::string_view known : {Comeback::by_name, Comeback::by_code}) {
    if (expect_text(document, value, "`$missing`") == known) return known;
  }
  return Comeback::never;
}

std::string StandIns::name_of(NodeId id) const {
  const Datum function = document.get(Datum::of_node(id), Tag::fn);
  return function.is(Kind::string) ? std::string(document.text(function))
                                   : spell_name(document, document.get(Datum::of_node(id), Tag::boot));
}

/// Returns them as a plain record. The node's other fields, and a metatable, go to `kept`.
Datum StandIns::take_tags(NodeId id, std::vector<Field>& kept, std::string_view comeback) {
  std::vector<Field> tags;
  if (!comeback.empty()) tags.push_back({document.intern("$missing"), document.intern(comeback)});
  for (const Field& field : document.fields(id)) {
    if (!field.key.is(Kind::tag) || (field.key == Tag::meta && field.value.is_node())) {
      kept.push_back(field);
    } else if (field.key != Tag::missing) {
      tags.push_back({document.intern(tag_names.at(field.key.bits())), field.value});
    }
  }
  return document.add_record(tags);
}

std::vector<Field> StandIns::replace_table(NodeId id, std::string_view comeback,
                                           std::span<const NodeId> parts) {
  const Datum name = document.get(Datum::of_node(id), Tag::boot);
  std::vector<Field> added = {identity_in_name(document, name)};
  std::vector<Datum> listed;
  for (const NodeId part : parts) {
    const std::vector<Datum> steps =
        items_of(document, document.get(listed.emplace_back(Datum::of_node(part)), Tag::boot));
    if (steps.size() == std::max<std::size_t>(items_of(document, name).size(), 1) + 1 &&
        steps.back().is(Kind::string))
      added.push_back({steps.back(), Datum::of_node(part)});
  }
  std::erase_if(added, [&](const Field& field) {
    return field.key.is_nil() || document.find_slot(id, document, field.key);
  });
  std::vector<Field> papers = {{document.intern("name"), document.add_string(name_of(id))},
                               {document.intern("added"), document.add_record(added)},
                               {document.intern("parts"), document.add_list(listed)}};
  papers.push_back({document.intern("tags"), take_tags(id, added, comeback)});
  document.define(id, items_of(document, Datum::of_node(id)), added);
  return papers;
}

std::vector<Field> StandIns::replace_closure(NodeId id, std::string_view comeback, const Problem& problem) {
  const std::string name = name_of(id);
  std::vector<Field> cells = document.fields(id);
  std::erase_if(cells,
                [](const Field& field) { return !field.key.is(Kind::string) || !field.value.is_node(); });
  // A function that lives on may share them, and would then have others.
  if (!cells.empty() && today_.file(std::string(file_of_function(name)))) {
    cells.clear();
    comeback = Comeback::never;
  }
  std::vector<Field> unused;
  for (Field& cell : cells) {
    const auto [box, is_new] = boxes_.try_emplace(cell.value.node());
    const bool is_nil = document.has(box->first, Tag::cell) && document.get(cell.value, Tag::cell).is_nil();
    if (is_new) {
      const Datum tags = take_tags(box->first, unused, "");
      box->second =
          document.add_record({{document.intern("tags"), tags},
                               {document.intern("is_nil"), is_nil ? Datum::of_boolean(true) : Datum()}});
    }
    cell.value = box->second;
  }
  const Datum label = document.add_string(name);
  std::vector<Field> papers = {{document.intern("name"), label},
                               {document.intern("cells"), document.add_record(cells)},
                               {document.intern("tags"), take_tags(id, unused, comeback)}};
  // A frame still asks what its function was.
  std::vector<Field> tags = document.fields(id);
  std::erase_if(tags, [](const Field& field) { return !field.key.is(Kind::tag) || field.key == Tag::boot; });
  document.define(id, {&label, 1}, tags);
  closures.emplace(id, problem);
  return papers;
}

void StandIns::add_papers(NodeId id, std::vector<Field> papers) {
  replaced_.insert(id);
  pairs.insert(pairs.end(), {Datum::of_node(id), document.add_record(std::move(papers))});
}

void StandIns::excuse_classes(Plan& plan) const {
  for (const auto& [id, lost] : plan.lost) {
    if (lost.is_class && replaced_.contains(id)) plan.refusals[lost.refusal] = {};
  }
  std::erase(plan.refusals, Problem());
}

bool StandIns::replace_lost(const Plan& plan) {
  if (std::ranges::all_of(plan.lost, [&](const auto& entry) { return replaced_.contains(entry.first); }))
    return false;
  std::multimap<std::string, NodeId> dropped;
  for (const NodeId id : plan.dropped_changes) {
    if (document.is_table(id)) dropped.emplace(name_of(id), id);
  }
  std::map<NodeId, std::vector<NodeId>> parts;
  std::set<NodeId> all_parts;
  std::map<NodeId, std::string> class_names;
  for (const auto& [id, lost] : plan.lost) {
    if (lost.is_class) class_names[id] = path_to(document, id);
    if (lost.is_class || !document.is_table(id)) continue;
    for (const char* step : {".", "["}) {
      const std::string start = name_of(id) + step;
      for (auto at = dropped.lower_bound(start); at != dropped.end() && at->first.starts_with(start); ++at)
        all_parts.insert(parts[id].emplace_back(at->second));
    }
  }
  std::map<std::size_t, std::size_t> places;
  // Parents first, since they read the names of their parts.
  std::vector<std::pair<NodeId, Plan::Lost>> ordered(plan.lost.begin(), plan.lost.end());
  std::ranges::stable_sort(ordered, {}, [&](const auto& entry) {
    return items_of(document, document.get(Datum::of_node(entry.first), Tag::boot)).size();
  });
  for (const auto& [id, lost] : ordered) {
    if (replaced_.contains(id)) continue;
    const Problem& problem = plan.refusals[lost.refusal];
    const auto [place, is_new] = places.try_emplace(lost.refusal, causes.size());
    if (is_new) causes.push_back({problem, !comeback_of(document, id).empty()});
    std::vector<Field> papers;
    if (lost.is_class) {
      papers = {{document.intern("name"), document.add_string(class_names[id])}};
    } else {
      papers = document.is_table(id) ? replace_table(id, lost.comeback, parts[id])
                                     : replace_closure(id, lost.comeback, problem);
    }
    papers.push_back(
        {document.intern("problem"), Datum::of_integer(static_cast<std::int64_t>(place->second))});
    add_papers(id, std::move(papers));
  }
  for (const NodeId id : all_parts) {
    if (!replaced_.contains(id)) add_papers(id, replace_table(id, Comeback::by_name, {}));
  }
  const Datum changes = document.get(state_, Tag::changes);
  std::vector<Field> left = fields_in(document, changes);
  std::erase_if(left, [&](const Field& field) {
    return field.value.is_node() && replaced_.contains(field.value.node());
  });
  if (changes.is_node()) document.define(changes.node(), {}, left);
  return true;
}

std::vector<Datum> unmask_stand_ins(Graph& graph, Datum stand_ins, Origins& origins) {
  if (stand_ins.is_nil()) return {};
  Unmasker unmasker(graph, origins);
  for (const auto [stand_in, papers] : graph.fields(stand_ins.node())) {
    if (stand_in.is_node()) unmasker.unmask(stand_in.node(), papers);
  }
  return std::move(unmasker.parts);
}

}  // namespace moonstate::detail

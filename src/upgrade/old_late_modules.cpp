#include "upgrade/old_late_modules.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/function_name.hpp"
#include "graph/record_id.hpp"
#include "merge/module_records.hpp"
#include "merge/origin.hpp"

namespace moonstate::detail {
namespace {

/// A record's `had` lists such a hash for each path of string keys in the module's value. `parent` is 0 for
/// that value.
std::uint32_t path_hash(std::uint32_t parent, std::string_view key) {
  return static_cast<std::uint32_t>(Hash().add(parent).add(key).value() >> 32);
}

/// The outline's `literals` lists such a hash for each literal that the top level gave to a field or a local.
std::uint32_t literal_hash(std::string_view record, std::string_view key, const Graph& graph, Datum value) {
  const std::uint64_t type = value.is(Kind::boolean)   ? 0
                             : value.is(Kind::integer) ? 1
                             : value.is(Kind::number)  ? 2
                                                       : 3;
  Hash hash;
  hash.add(record).add(key).add(type);
  return static_cast<std::uint32_t>(
      (value.is(Kind::string) ? hash.add(graph.text(value)) : hash.add(value.bits())).value() >> 32);
}

class LateModule {
 public:
  LateModule(SavedState& state, const ModuleRecord& module, const SourceTree& today)
      : state_(state), graph_(state.graph), module_(module), walk_(graph_) {
    std::string_view listed = graph_.text_or_empty(graph_.get(module.record, "had"));
    while (const std::optional<std::uint32_t> hash = take_short_hash(listed)) had_.insert(*hash);
    listed = graph_.text_or_empty(graph_.get(old_text(), "literals"));
    while (const std::optional<std::uint32_t> hash = take_short_hash(listed)) literals_.insert(*hash);
    file_ = today.file(module.file);
    const FileSyntax syntax = file_ ? file_->syntax() : FileSyntax();
    for (std::size_t at = 0; at < syntax.places.size(); ++at) {
      if (syntax.places[at].role == FileSyntax::field) fields_.insert(syntax.tokens[at].text);
    }
    const auto birth_of = [&](std::string_view marker) {
      return graph_.get(module.record, marker).is_node()
                 ? graph_.birth(graph_.get(module.record, marker).node()).rank
                 : 0;
    };
    first_ = birth_of(key::first);
    last_ = birth_of(key::last);
  }

  void add_origin() {
    const Datum value = graph_.get(Datum::of_node(state_.root(root::loaded)), module_.name);
    reach(value, 0);
    const Datum globals = graph_.add_record({});
    for (const std::string& name : assigned_globals()) {
      const Datum global = graph_.get(state_.record.globals, name);
      const bool is_literal =
          !global.is_node() && !global.is_nil() && literals_.contains(literal_hash("", name, graph_, global));
      graph_.set(globals, name, is_own(global) || is_literal ? global : unknown());
      reach(global, std::nullopt);
    }
    walk_.visit_each([&](NodeId id) { read(id); });
    std::ranges::sort(objects_);
    const Datum origin = write_origin(graph_, was_, value, objects_);
    graph_.set(origin, key::globals, globals);
    graph_.set(module_.record, key::origin, origin);
    graph_.set(module_.record, "had", {});
  }

 private:
  /// No value equals it, so what stands in its place counts as play's.
  Datum unknown() { return graph_.intern("(unknown)"); }

  std::vector<std::string> assigned_globals() const {
    std::vector<std::string> names;
    for (const Field& name : graph_.entries(graph_.get(old_text(), key::globals)))
      names.emplace_back(graph_.text_or_empty(name.value));
    return names;
  }

  Datum old_text() const { return graph_.get(graph_.get(outline_in(graph_), module_.file), "late"); }

  /// Whether a value is still the literal that the old text gave it.
  bool is_as_written(NodeId id, Datum key, Datum value) {
    const Datum own = identity_of(graph_, Datum::of_node(id)).value;
    const std::string record = key == Tag::cell       ? ""
                               : own.is(Kind::string) ? std::string(graph_.text(own))
                                                      : keys_[id];
    const std::string_view name = key == Tag::cell ? keys_[id] : graph_.text_or_empty(key);
    return literals_.contains(literal_hash(record, name, graph_, value)) ||
           literals_.contains(literal_hash("", name, graph_, value));
  }

  bool is_own(Datum value) const {
    return value.is_node() && graph_.birth(value.node()).rank > first_ &&
           graph_.birth(value.node()).rank < last_;
  }

  void reach(Datum value, std::optional<std::uint32_t> path) {
    if (((is_own(value) && (graph_.is_table(value.node()) || is_closure(graph_, value))) ||
         (is_cell(graph_, value) && state_.was[value.node()] == no_node)) &&
        walk_.reach(value) && path)
      paths_[value.node()] = *path;
  }

  void read(NodeId id) {
    objects_.push_back(id);
    const std::optional<std::uint32_t> path = paths_.contains(id) ? std::optional(paths_[id]) : std::nullopt;
    std::vector<Field> entries;
    for (const auto [key, value] : graph_.entries(Datum::of_node(id))) {
      const std::string name(graph_.text_or_empty(key));
      const Datum identity = key.is(Kind::integer) ? identity_of(graph_, value).value : Datum();
      std::optional<std::uint32_t> inner;
      if (path && key.is(Kind::string)) inner = path_hash(*path, name);
      if (path && !identity.is_nil())
        inner =
            path_hash(path_hash(*path, "[]"), identity.is(Kind::string) ? std::string(graph_.text(identity))
                                                                        : std::to_string(identity.integer()));
      reach(value, inner);
      if (value.is_node()) keys_.try_emplace(value.node(), name);
      const bool is_identity = std::ranges::count(identity_keys, name) != 0;
      if (key.is(Kind::string) && inner && graph_.is_table(id) && !had_.contains(*inner)) {
        entries.push_back({key, {}});
      } else if (!value.is_node() && !is_identity && (key == Tag::cell || !key.is(Kind::tag)) &&
                 !is_as_written(id, key, value)) {
        entries.push_back({key, unknown()});
      }
    }
    for (const std::string_view name : path&& graph_.is_table(id) ? fields_ : std::set<std::string_view>()) {
      if (had_.contains(path_hash(*path, name)) && !graph_.find_slot(id, name))
        entries.push_back({graph_.intern(name), unknown()});
    }
    was_.set(id, graph_.copy_node(id));
    graph_.set_entries(was_[id], entries);
  }

  SavedState& state_;
  Graph& graph_;
  const ModuleRecord& module_;
  Walk walk_;
  std::shared_ptr<const SourceFile> file_;
  std::set<std::uint32_t> had_, literals_;
  /// The key or the upvalue's name under which each object was first met.
  std::map<NodeId, std::string> keys_;
  std::set<std::string_view> fields_;
  std::uint32_t first_ = 0, last_ = 0;
  std::map<NodeId, std::uint32_t> paths_;
  std::vector<NodeId> objects_;
  NodeLinks was_;
};

}  // namespace

void add_late_origins(SavedState& state, const SourceTree& today) {
  for (const ModuleRecord& module : list_modules(state)) {
    if (!module.source.empty()) LateModule(state, module, today).add_origin();
  }
}

}  // namespace moonstate::detail

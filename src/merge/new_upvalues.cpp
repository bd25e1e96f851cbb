#include "merge/new_upvalues.hpp"

#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "merge/literal_values.hpp"
#include "syntax/flow.hpp"

namespace moonstate::detail {
namespace {

/// Does it for the closures of one file.
class UpvalueSupplier {
 public:
  UpvalueSupplier(SavedState& state, const SourceChange& source, const std::string& path, bool is_repeated)
      : state_(state),
        graph_(state.graph),
        file_(source.outline.today.file(path)),
        outline_(file_->outline()),
        syntax_(file_->syntax()),
        reader_(state, source.usage(), path, syntax_),
        functions_(state.functions.catalog().file(path).functions),
        is_repeated_(is_repeated) {}

  void run(std::span<const NodeId> closures) {
    std::set<Declaration> wanted;
    for (const NodeId id : closures) {
      for (const UpvalueFacts& upvalue : code_of(id).facts.upvalues) {
        if (is_lacking(id, upvalue)) wanted.insert(declaration_of(code_of(id), upvalue.name));
      }
    }
    for (const NodeId id : closures) note_cells(id, wanted);
    for (const NodeId id : closures) {
      std::vector<Field> entries;
      for (const UpvalueFacts& upvalue : code_of(id).facts.upvalues) {
        if (!is_lacking(id, upvalue)) continue;
        const Declaration declaration = declaration_of(code_of(id), upvalue.name);
        Datum cell = find_in_siblings(id, declaration);
        if (cell.is_nil() && needs_nothing(declaration)) cell = make_cell(declaration);
        if (!cell.is_nil()) entries.push_back({graph_.intern(upvalue.name), cell});
      }
      if (!entries.empty()) state_.set_entries(id, entries);
    }
  }

 private:
  /// A function and one of its locals; null for the file's `_ENV`.
  using Declaration = std::pair<std::size_t, const Local*>;

  const FunctionCode& code_of(NodeId closure) const { return *state_.functions.find(closure).code; }
  bool is_of_file(const UpvalueFacts& upvalue) const { return upvalue.file_level && !is_repeated_; }
  bool is_lacking(NodeId closure, const UpvalueFacts& upvalue) const {
    return !is_of_file(upvalue) && !graph_.find_slot(closure, upvalue.name);
  }

  Declaration declaration_of(const FunctionCode& code, std::string_view name) {
    const auto [known, is_new] = declarations_.try_emplace({code.index, name});
    for (std::size_t inner = code.index; is_new && inner != 0;) {
      const std::size_t step = outline_[inner].step;
      inner = static_cast<std::size_t>(outline_[inner].signs.parent);
      for (const Local& local : outline_[inner].locals) {
        if (local.name == name && local.first_step <= step && step < local.end_step)
          known->second = {inner, &local};
      }
      if (known->second.second != nullptr) break;
    }
    return known->second;
  }

  /// Whether closures that share the one local must share the other, since it is made anew no more often.
  bool implies(Declaration shared, Declaration other) {
    if (shared.first != other.first || other.second == nullptr) return shared.first >= other.first;
    const FunctionOutline& function = outline_[other.first];
    const Flow& flow = flows_.try_emplace(other.first, function.steps).first->second;
    const auto loops_of = [&](const Local* local) {
      // The step before its scope is its declaration, or the loop whose variable it is.
      return local == nullptr || local->first_step == 0 ? std::vector<std::size_t>()
                                                        : flow.loops_around(local->first_step - 1);
    };
    return !function.first_repeated_step &&
           std::ranges::includes(loops_of(shared.second), loops_of(other.second));
  }

  void note_cells(NodeId closure, const std::set<Declaration>& wanted) {
    const FunctionCode& code = code_of(closure);
    for (const UpvalueFacts& upvalue : code.facts.upvalues) {
      const Datum cell = graph_.get(Datum::of_node(closure), upvalue.name);
      const Declaration own = declaration_of(code, upvalue.name);
      if (!is_cell(graph_, cell)) continue;
      if (const Datum value = inside_cell(graph_, cell); own.second == nullptr && value.is_node())
        environments_.insert(value.node());
      for (const UpvalueFacts& other :
           wanted.contains(own) ? code.facts.upvalues : std::span<const UpvalueFacts>()) {
        const Datum shared = graph_.get(Datum::of_node(closure), other.name);
        if (shared.is_node() && !is_of_file(other) && implies(declaration_of(code, other.name), own))
          siblings_[{shared.node(), own}].insert(cell.node());
      }
    }
  }

  Datum find_in_siblings(NodeId closure, Declaration declaration) {
    std::set<NodeId> cells;
    for (const Datum shared : graph_.values(closure)) {
      const auto found = shared.is_node() ? siblings_.find({shared.node(), declaration}) : siblings_.end();
      if (found != siblings_.end()) cells.insert(found->second.begin(), found->second.end());
    }
    return cells.size() == 1 ? Datum::of_node(*cells.begin()) : Datum();
  }

  /// The module that a local is given by `require`, if that has run.
  Datum required_by(const Local& local) const {
    const std::span tokens =
        std::span(syntax_.tokens).subspan(local.value.first, local.value.end - local.value.first);
    const bool is_require = (tokens.size() == 2 || tokens.size() == 4) && tokens[0].is("require") &&
                            tokens[tokens.size() / 2].kind == Token::Kind::string;
    if (!is_require || state_.root(root::loaded) == no_node) return {};
    std::string name(tokens[tokens.size() / 2].contents());
    const Datum module = graph_.get(Datum::of_node(state_.root(root::loaded)), name);
    std::ranges::replace(name, '/', '.');
    return module.is_nil() ? graph_.get(Datum::of_node(state_.root(root::loaded)), name) : module;
  }

  /// Whether it has the same value in each call, and so has all that it uses.
  bool needs_nothing(Declaration start) {
    std::set<Declaration> met = {start};
    for (std::vector<Declaration> queue = {start}; !queue.empty();) {
      const Local* local = queue.back().second;
      queue.pop_back();
      // Each run of the file that has left a trace had the same globals.
      if (local == nullptr && environments_.size() == 1) continue;
      if (local == nullptr || std::ranges::any_of(local->uses, &NameUse::is_write)) return false;
      const std::optional<LiteralValue> literal = reader_.read(local->value);
      if (!local->function && !(literal && literal->scalar) && required_by(*local).is_nil()) return false;
      for (const UpvalueFacts& upvalue :
           local->function ? functions_[*local->function].facts.upvalues : std::span<const UpvalueFacts>()) {
        const Declaration next = declaration_of(functions_[local->function.value()], upvalue.name);
        if (!is_of_file(upvalue) && met.insert(next).second) queue.push_back(next);
      }
    }
    return true;
  }

  Datum make_cell(Declaration start) {
    std::vector<Declaration> queue;
    const auto cell_of = [&](Declaration declaration) {
      const auto [made, is_new] = made_.try_emplace(declaration);
      if (is_new) made->second = Datum::of_node(graph_.add_node());
      if (is_new) queue.push_back(declaration);
      return made->second;
    };
    const Datum first = cell_of(start);
    while (!queue.empty()) {
      const Declaration declaration = queue.back();
      queue.pop_back();
      const Local* local = declaration.second;
      Datum value = local == nullptr ? Datum::of_node(*environments_.begin()) : required_by(*local);
      std::uint32_t no_rank = 0;
      if (local != nullptr && local->function) {
        const FunctionCode& code = functions_[*local->function];
        std::vector<Field> fields = {{Tag::fn, graph_.intern(code.name)},
                                     {Tag::code, graph_.intern(code.fingerprint)}};
        for (const UpvalueFacts& upvalue : code.facts.upvalues) {
          if (!is_of_file(upvalue))
            fields.push_back({graph_.intern(upvalue.name), cell_of(declaration_of(code, upvalue.name))});
        }
        value = graph_.add_record(fields);
        state_.functions.settle(value.node(), code);
      } else if (local != nullptr && value.is_nil()) {
        value = add_value(graph_, reader_.read(local->value).value(), no_rank);
      }
      graph_.define(made_[declaration].node(), {}, std::array{Field{Tag::cell, value}});
    }
    return first;
  }

  SavedState& state_;
  Graph& graph_;
  std::shared_ptr<const SourceFile> file_;
  const Outline& outline_;
  FileSyntax syntax_;
  LiteralReader reader_;
  const std::vector<FunctionCode>& functions_;
  bool is_repeated_;
  std::map<std::pair<std::size_t, std::string_view>, Declaration> declarations_;
  std::map<std::size_t, Flow> flows_;
  /// For a cell and a local, the cells that the closures which have the first have for the second.
  std::map<std::pair<NodeId, Declaration>, std::set<NodeId>> siblings_;
  std::set<NodeId> environments_;
  std::map<Declaration, Datum> made_;
};

}  // namespace

void supply_new_upvalues(SavedState& state, const SourceChange& source,
                         const std::set<std::string, std::less<>>& repeated_files) {
  std::map<std::string, std::vector<NodeId>> closures;
  std::set<std::string> lacking;
  for (const NodeId id : state.list_nodes()) {
    const FunctionCode* code = state.graph.has(id, Tag::fn) ? state.functions.find(id).code : nullptr;
    if (code == nullptr || (!source.outline.has_changed(code->file) && !source.outline.lacks(code->file)))
      continue;
    closures[code->file].push_back(id);
    for (const UpvalueFacts& upvalue : code->facts.upvalues) {
      if ((!upvalue.file_level || repeated_files.contains(code->file)) &&
          !state.graph.find_slot(id, upvalue.name))
        lacking.insert(code->file);
    }
  }
  for (const std::string& path : lacking) {
    const auto file = source.outline.today.file(path);
    if (file && file->outline().size() == state.functions.catalog().file(path).functions.size())
      UpvalueSupplier(state, source, path, repeated_files.contains(path)).run(closures[path]);
  }
}

}  // namespace moonstate::detail

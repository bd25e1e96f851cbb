// The part of Restorer that makes closures from today's code.
#include <algorithm>

#include "persist/restore.hpp"
#include "snapshot/expect.hpp"
#include "snapshot/path.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {

const Code* Restorer::code_of(NodeId closure, std::string& reason) {
  if (const auto known = codes_.find(closure); known != codes_.end()) return known->second;
  if (dialect_.code == nullptr || baseline_ == nullptr)
    fail("the save holds a game's functions, so only that game can load it");
  if (!inspector_.is_direct()) fail("{}", unknown_layout_message);
  const Datum node = Datum::of_node(closure);
  const Code* code = dialect_.code->find(L_, document_, node, reason);
  // Among namesakes, one that boot made is still told by where boot put it.
  const NodeId boot =
      document_.has(closure, Tag::nth) ? find_boot(closure, Raw::lua_function, false) : no_node;
  if (code == nullptr && boot != no_node) {
    code = dialect_.code->find(prototype_of(baseline_->origins().object(boot).raw()));
    if (code->name != document_.text(document_.get(node, Tag::fn))) code = nullptr;
  }
  return code == nullptr ? nullptr : codes_[closure] = code;
}

bool Restorer::has_code_for(Datum value) {
  std::string ignored;
  return document_.get(value, Tag::fn).is_nil() || code_of(value.node(), ignored) != nullptr;
}

const Code& Restorer::expect_code(NodeId closure) {
  std::string reason;
  const Code* code = code_of(closure, reason);
  if (code == nullptr) fail("{}: {}", path_to(document_, closure), reason);
  return *code;
}

NodeId Restorer::find_boot_closure(NodeId id, const Code& code) {
  const Origins& origins = baseline_->origins();
  const NodeId by_path = find_boot(id, Raw::lua_function, false);
  if (by_path != no_node && prototype_of(origins.object(by_path).raw()) == code.facts.prototype)
    return by_path;
  // One with upvalues of its own may have been one of several, of which the patch has left another.
  if (!std::ranges::all_of(code.facts.upvalues, &UpvalueFacts::file_level)) fail_for_name(id);
  for (NodeId boot = sole_closures_.empty() ? 0 : origins.end(); boot < origins.end(); ++boot) {
    if (baseline_->role(boot) == Baseline::Role::none || !baseline_->graph().has(boot, Tag::fn)) continue;
    const auto [entry, is_first] = sole_closures_.emplace(prototype_of(origins.object(boot).raw()), boot);
    if (!is_first) entry->second = no_node;
  }
  const auto sole = sole_closures_.find(code.facts.prototype);
  return sole == sole_closures_.end() ? no_node : sole->second;
}

void Restorer::make_closure(NodeId id) {
  const Code& code = expect_code(id);
  const NodeId boot = document_.has(id, Tag::boot) ? find_boot_closure(id, code) : no_node;
  boot == no_node ? push_closure(L_, code.facts.prototype) : push_boot(boot);
  keep(id, boot == no_node ? Mode::fresh : Mode::done);
}

void Restorer::make_native(NodeId id) {
  const Datum name = document_.get(Datum::of_node(id), Tag::native);
  const auto native =
      std::ranges::find(dialect_.natives, expect_text(document_, name, "`$native`"), &Native::name);
  if (native == dialect_.natives.end() || std::ssize(document_.items(id)) != native->upvalues)
    fail("the save is invalid: there is no `$native` {} with {} upvalues", spell(document_, name),
         document_.items(id).size());
  lua_settop(L_, lua_gettop(L_) + native->upvalues);
  lua_pushcclosure(L_, native->function, native->upvalues);
  keep(id, Mode::fresh);
}

NodeId Restorer::boot_local(const Code& code, const UpvalueFacts& upvalue) const {
  const NodeId cell = upvalue.file_level ? baseline_->root(code.file + ":" + upvalue.name) : no_node;
  return cell != no_node && baseline_->origins().object(cell).upvalue != 0 ? cell : no_node;
}

/// Pushes a closure that has the cell, and returns which of its upvalues that is.
int Restorer::push_cell(Datum cell, NodeId boot) {
  const bool has_value = cell.is_node() && document_.has(cell.node(), Tag::cell);
  if (!has_value && document_.get(cell, Tag::boot).is_nil())
    fail("the save is invalid: an upvalue must be a `$cell`");
  const NodeId id = cell.node();
  if (modes_[id] != Mode::absent) {
    if (!cell_upvalues_.contains(id)) fail("the save is invalid: a value stands where an upvalue must");
    lua_rawgeti(L_, made_, lua_Integer{id} + 1);
    return cell_upvalues_[id];
  }
  if (boot == no_node) boot = find_boot(id, Raw::lua_function, true);
  if (boot == no_node && !has_value) fail_for_name(id, true);
  partners_[id] = boot;
  boot == no_node ? push_closure(L_, nullptr) : push_boot(boot);
  keep(id, has_value ? Mode::cell : Mode::done);
  return cell_upvalues_[id] = boot == no_node ? 1 : baseline_->origins().object(boot).upvalue;
}

int Restorer::push_file_local(const Code& code, const UpvalueFacts& upvalue) {
  if (const NodeId cell = boot_local(code, upvalue); cell != no_node) {
    push_boot(cell);
    return baseline_->origins().object(cell).upvalue;
  }
  if (upvalue.file_level && upvalue.name == "_ENV") {
    dialect_.code->push_chunk(L_, code.file);
    return 1;
  }
  if (!upvalue.file_level || !late_files.contains(code.file)) {
    fail("{} now uses the upvalue '{}', which the save does not have", describe_function(code.name),
         upvalue.name);
  }
  const int place =
      new_locals.emplace(code.file + ":" + upvalue.name, static_cast<int>(new_locals.size()) + 1)
          .first->second;
  if (lua_rawgeti(L_, new_cells_, place) == LUA_TNIL) {
    push_closure(L_, nullptr);
    lua_pushvalue(L_, -1);
    lua_rawseti(L_, new_cells_, place);
  }
  return 1;
}

void Restorer::fill_closure(NodeId id) {
  const int closure = lua_gettop(L_);
  int number = 0;
  if (lua_iscfunction(L_, closure) != 0) {
    for (const Datum value : document_.items(id)) {
      push(value);
      lua_setupvalue(L_, closure, ++number);
    }
    return;
  }
  const Code& code = *codes_[id];
  for (const UpvalueFacts& upvalue : code.facts.upvalues) {
    const Datum cell = document_.get(Datum::of_node(id), upvalue.name);
    // Where boot now runs a file that play had required, there is still one of each of its locals.
    const NodeId boot = late_files.contains(code.file) ? boot_local(code, upvalue) : no_node;
    const int held_as = cell.is_nil() ? push_file_local(code, upvalue) : push_cell(cell, boot);
    lua_upvaluejoin(L_, closure, ++number, -1, held_as);
    lua_settop(L_, closure);
  }
}

/// A late module's locals are saved only as the upvalues of its functions.
void Restorer::report_unused_locals() {
  if (late_files.empty()) return;
  std::set<std::string> labels;
  for (const auto& [closure, code] : codes_) {
    if (!late_files.contains(code->file) || modes_[closure] != Mode::fresh) continue;
    for (const auto [name, cell] : document_.fields(closure)) {
      if (name.is(Kind::string) && cell.is_node() && modes_[cell.node()] == Mode::absent &&
          document_.get(inside_cell(document_, cell), Tag::fn).is_nil())
        labels.insert(fmt::format("{}:{}", code->file, document_.text(name)));
    }
  }
  for (const std::string& label : labels)
    report.dropped.push_back("the local " + label + ", which its functions no longer use");
}

}  // namespace moonstate::detail

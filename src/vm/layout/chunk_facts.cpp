#include "vm/layout/chunk_facts.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <optional>

#include "base/hash.hpp"
#include "vm/layout/instruction.hpp"

namespace moonstate::detail {
namespace {

using lua54::Instruction;
using lua54::LocalInfo;
using lua54::Op;
using lua54::text_of;

/// Reads from a function's instructions what its source called things.
class NameReader {
 public:
  /// Past the 255th constant, a key is in a register. Saves name functions as if it could not be read there.
  explicit NameReader(const Prototype& function, bool reads_far_keys = false)
      : function_(function),
        reads_far_keys_(reads_far_keys),
        locals_(function.register_count),
        last_search_(function.register_count) {
    std::vector<const LocalInfo*> in_scope;
    for (const LocalInfo* info = function.locals; info != function.locals + function.local_count; ++info) {
      while (!in_scope.empty() && in_scope.back()->end <= info->start) in_scope.pop_back();
      if (info->start == info->end) continue;
      locals_.at(in_scope.size()).push_back(info);
      in_scope.push_back(info);
    }
  }

  /// The name under which the value that the instruction at `made` left in `reg` is first stored.
  std::string destination(int made, int reg) {
    if (const LocalInfo* own = local(made, reg)) return std::string(text_of(own->name));
    if (const auto known = destinations_.find(made); known != destinations_.end()) return known->second;
    // In place before the search, so that one which comes back here ends.
    destinations_[made] = "?";
    return destinations_[made] = follow(made, reg);
  }

  /// Whether `reg`, as `at` finds it, holds a value that was there already and not one just made.
  bool is_alias(int at, int reg) {
    const int writer = last_writer(at, reg);
    const Op op = Instruction(function_, writer).op();
    return op == Op::move || (op >= Op::get_upvalue && op <= Op::get_field);
  }

  const LocalInfo* local(int at, int reg) const {
    if (reg >= std::ssize(locals_)) return nullptr;
    const auto& own = locals_[static_cast<std::size_t>(reg)];
    const auto later = std::ranges::upper_bound(own, at, {}, &LocalInfo::start);
    return later != own.begin() && at < later[-1]->end ? later[-1] : nullptr;
  }

  std::string constant(int index) const {
    const lua54::TaggedValue& value = function_.constants[index];
    const bool string = (value.tag & 15) == LUA_TSTRING;
    return std::string(string ? text_of(lua54::object_in<lua54::String>(value.bits)) : "?");
  }

 private:
  std::string follow(int made, int reg) {
    const auto& own = locals_.at(static_cast<std::size_t>(reg));
    const auto later = std::ranges::upper_bound(own, made, {}, &LocalInfo::start);
    const bool becomes_local = later != own.end();
    const LocalInfo* declared = becomes_local ? *later : nullptr;
    for (int at = made + 1; at < (becomes_local ? declared->start : function_.code_size); ++at) {
      const Instruction next(function_, at);
      if (next.stores_in_table() && !next.k() && next.c() == reg) {
        if (next.op() == Op::set_global) return global(next.a(), next.b());
        if (const auto key = next.op() == Op::set_table ? far_key(at, next.b()) : std::nullopt)
          return field_of(origin(at, next.a(), 0), *key);
        return origin(at, next.a(), 0) + (next.op() == Op::set_field ? "." + constant(next.b()) : "[]");
      }
      if (next.op() == Op::set_upvalue && next.a() == reg) return upvalue(next.b());
      if (next.op() == Op::move && next.b() == reg && next.a() < reg) return origin(at, next.a(), 0);
      if (next.op() == Op::set_list && next.a() < reg) return origin(at, next.a(), 0) + "[]";
      if ((next.op() == Op::call || next.op() == Op::tail_call) && next.a() < reg)
        return origin(at, next.a(), 0) + "()";
      if (next.op() >= Op::return_many && next.op() <= Op::return_one) return "return";
      if (next.op() != Op::call && next.op() != Op::vararg && next.writes(reg)) return "?";
    }
    return becomes_local ? std::string(text_of(declared->name)) : "?";
  }

  std::string origin(int at, int reg, int depth) {
    if (const LocalInfo* own = local(at, reg)) return std::string(text_of(own->name));
    constexpr int deepest = 8;
    const int made = last_writer(at, reg);
    const Instruction writer(function_, made);
    if (depth == deepest) return "?";
    switch (writer.op()) {
      case Op::new_table: return destination(made, reg);
      case Op::get_upvalue: return upvalue(writer.b());
      case Op::get_global: return global(writer.b(), writer.c());
      case Op::move: return origin(made, writer.b(), depth + 1);
      case Op::get_field: return origin(made, writer.b(), depth + 1) + "." + constant(writer.c());
      case Op::get_table: {
        const auto key = far_key(made, writer.c());
        return key ? field_of(origin(made, writer.b(), depth + 1), *key) : "?";
      }
      case Op::self:
        return origin(made, writer.b(), depth + 1) + ":" +
               (writer.k() ? constant(writer.c()) : far_key(made, writer.c()).value_or("?"));
      default: return "?";
    }
  }

  std::optional<std::string> far_key(int at, int reg) {
    if (!reads_far_keys_ || local(at, reg) != nullptr) return std::nullopt;
    const Instruction load(function_, last_writer(at, reg));
    return load.op() == Op::load_constant && function_.constants[load.bx()].tag == Raw::short_string
               ? std::optional(constant(load.bx()))
               : std::nullopt;
  }

  static std::string field_of(const std::string& table, const std::string& key) {
    return table == "_ENV" ? key : table + "." + key;
  }

  /// It stops where the last search began, or each item of a long constructor would search back to its start.
  int last_writer(int from, int reg) {
    Search& last = last_search_.at(static_cast<std::size_t>(reg));
    int at = from;
    while (at > 0 && at != last.from && !Instruction(function_, at - 1).writes(reg)) --at;
    last = {from, at == last.from ? last.found : std::max(at - 1, 0)};
    return last.found;
  }

  std::string upvalue(int index) const { return std::string(text_of(function_.upvalues[index].name)); }

  std::string global(int table, int key) const {
    return (upvalue(table) == "_ENV" ? "" : upvalue(table) + ".") + constant(key);
  }

  struct Search {
    int from = 0;
    int found = 0;
  };

  const Prototype& function_;
  bool reads_far_keys_;
  /// By register, in the order in which their scopes begin.
  std::vector<std::vector<const LocalInfo*>> locals_;
  std::vector<Search> last_search_;
  std::map<int, std::string> destinations_;
};

/// Hashes what the instructions mean: constants by value and upvalues by name, never by their index.
std::uint64_t hash_code(const Prototype& function, bool with_text) {
  Hash hash;
  hash.add(function.parameter_count).add(function.is_vararg != 0 ? 1U : 0U);
  for (int at = 0; at < function.code_size; ++at) {
    const Instruction instruction(function, at);
    const Op op = instruction.op();
    constexpr std::uint32_t a_bits = 0x7f80;
    constexpr std::uint32_t b_bits = 0xff0000;
    constexpr std::uint32_t c_bits = 0xff000000;
    constexpr std::uint32_t bx_bits = 0xffff8000;
    std::uint32_t word = instruction.word();
    const auto add_constant = [&](int index, std::uint32_t bits, bool is_key) {
      const lua54::TaggedValue& value = function.constants[index];
      const int type = value.tag & 15;
      hash.add(type == LUA_TSTRING ? std::uint64_t{LUA_TSTRING} : value.tag)
          .add(type == LUA_TNUMBER ? value.bits : 0);
      if (type == LUA_TSTRING && (with_text || is_key))
        hash.add(text_of(lua54::object_in<lua54::String>(value.bits)));
      word &= ~bits;
    };
    const auto add_upvalue = [&](int index, std::uint32_t bits) {
      hash.add(text_of(function.upvalues[index].name));
      word &= ~bits;
    };
    if (op == Op::load_constant) add_constant(instruction.bx(), bx_bits, false);
    if (op == Op::extra_argument && Instruction(function, at - 1).op() == Op::load_far_constant)
      add_constant(instruction.ax(), a_bits | bx_bits, false);
    if (op == Op::get_upvalue || op == Op::set_upvalue || op == Op::get_global)
      add_upvalue(instruction.b(), b_bits);
    if (op == Op::set_global) add_upvalue(instruction.a(), a_bits);
    if (op == Op::get_global || op == Op::get_field || (op == Op::self && instruction.k()))
      add_constant(instruction.c(), c_bits, true);
    if (op == Op::set_global || op == Op::set_field) add_constant(instruction.b(), b_bits, true);
    if (op == Op::equals_constant || op == Op::constant_metamethod)
      add_constant(instruction.b(), b_bits, false);
    if ((instruction.stores_in_table() && instruction.k()) ||
        (op >= Op::first_with_constant && op <= Op::last_with_constant)) {
      add_constant(instruction.c(), c_bits, false);
    }
    hash.add(word);
  }
  return hash.value();
}

class ChunkReader {
 public:
  explicit ChunkReader(const Prototype& chunk) : chunk_(chunk) {}

  ChunkFacts read() {
    NameReader names(chunk_);
    std::vector<std::pair<int, int>> loops;
    std::set<const LocalInfo*> captured;
    for (int at = 0; at < chunk_.code_size; ++at) {
      const Instruction instruction(chunk_, at);
      if (instruction.target(at) <= at) loops.emplace_back(instruction.target(at), at);
      if (instruction.op() == Op::set_global && !instruction.k() &&
          (names.local(at, instruction.c()) != nullptr || names.is_alias(at, instruction.c()))) {
        facts_.alias_globals.insert(names.constant(instruction.b()));
      }
      if (instruction.op() != Op::closure) continue;
      const Prototype& inner = *chunk_.inner[instruction.bx()];
      for (int i = 0; i < inner.upvalue_count; ++i) {
        const LocalInfo* local = captured_local(names, at, inner.upvalues[i]);
        if (local != nullptr && captured.insert(local).second &&
            names.is_alias(local->start, inner.upvalues[i].index)) {
          facts_.alias_locals.emplace(text_of(local->name));
        }
      }
    }
    for (const LocalInfo* local : captured) {
      // One that starts where a loop does was declared before it, unless it ends with the loop's body.
      const auto inside = [&](auto loop) {
        return loop.first <= local->start && local->end <= loop.second + 1 && local->start <= loop.second;
      };
      if (std::ranges::any_of(loops, inside) || text_of(local->name) == "_ENV") continue;
      ++facts_.locals[std::string(text_of(local->name))];
      lasting_.insert(local);
    }
    read_function(chunk_, "", "", {{"_ENV", true}});
    return std::move(facts_);
  }

 private:
  static const LocalInfo* captured_local(const NameReader& names, int at, const lua54::UpvalueInfo& upvalue) {
    if (upvalue.in_stack == 0) return nullptr;
    // A `local function` is in scope only after the instruction that makes it.
    const LocalInfo* local = names.local(at, upvalue.index);
    return local != nullptr ? local : names.local(at + 1, upvalue.index);
  }

  /// Recurses as the functions nest, which Lua's compiler bounds.
  std::uint64_t read_function(const Prototype& function, const std::string& name, const std::string& title,
                              const std::vector<UpvalueFacts>& upvalues) {
    const std::size_t index = facts_.functions.size();
    facts_.functions.push_back({&function, name, 0, hash_code(function, false), upvalues, function.first_line,
                                function.parameter_count, function.is_vararg != 0, function.register_count,
                                title});
    Hash fingerprint;
    fingerprint.add(hash_code(function, true));
    NameReader names(function);
    std::optional<NameReader> titles;
    if (function.constant_count > lua54::last_near_constant) titles.emplace(function, true);
    for (int at = 0; at < function.code_size; ++at) {
      const Instruction instruction(function, at);
      if (instruction.op() != Op::closure) continue;
      const Prototype& inner = *function.inner[instruction.bx()];
      std::vector<UpvalueFacts> inner_upvalues;
      for (int i = 0; i < inner.upvalue_count; ++i) {
        const lua54::UpvalueInfo& upvalue = inner.upvalues[i];
        std::string own(text_of(upvalue.name));
        // In stripped code a local goes by its function and its register.
        if (own.empty())
          own = upvalue.in_stack == 0 ? upvalues[upvalue.index].name
                                      : fmt::format("(local {} of {})", upvalue.index + 1, index);
        const bool file_level = upvalue.in_stack == 0
                                    ? upvalues[upvalue.index].file_level
                                    : &function == &chunk_ &&
                                          lasting_.contains(captured_local(names, at, upvalue)) &&
                                          facts_.locals[own] == 1;
        inner_upvalues.push_back({own, file_level});
      }
      fingerprint.add(read_function(
          inner, (name.empty() ? "" : name + "/") + names.destination(at, instruction.a()),
          (title.empty() ? "" : title + "/") + (titles ? *titles : names).destination(at, instruction.a()),
          inner_upvalues));
    }
    return facts_.functions[index].fingerprint = fingerprint.value();
  }

  const Prototype& chunk_;
  ChunkFacts facts_;
  std::set<const LocalInfo*> lasting_;
};

}  // namespace

int line_of(const Prototype* function, int at) {
  const lua54::AbsoluteLine* first = function->absolute_lines;
  const auto* later = std::ranges::upper_bound(first, first + function->absolute_line_count, at, {},
                                               &lua54::AbsoluteLine::at);
  const lua54::AbsoluteLine base = later == first ? lua54::AbsoluteLine{-1, function->first_line} : later[-1];
  int line = base.line;
  for (int next = base.at + 1; next <= at && next < function->line_info_size; ++next)
    line += function->line_steps[next];
  return line;
}

ChunkFacts read_chunk_facts(const Prototype* chunk) { return ChunkReader(*chunk).read(); }

}  // namespace moonstate::detail

#include "vm/layout/call_site.hpp"

#include <algorithm>
#include <array>

#include "vm/layout/instruction.hpp"
#include "vm/layout/liveness.hpp"

namespace moonstate::detail {

namespace {

bool is_site(lua54::Instruction instruction, bool iterates) {
  using lua54::Op;
  return iterates ? instruction.op() == Op::generic_call
                  : instruction.op() == Op::call || instruction.op() == Op::tail_call;
}

bool may_call_metamethod(lua54::Instruction code) {
  using lua54::Op;
  return code.is_between(Op::get_global, Op::set_field) || code.op() == Op::self ||
         (code.is_between(Op::binary_metamethod, Op::length) && code.op() != Op::logical_not) ||
         code.is_between(Op::equals, Op::at_most) ||
         code.is_between(Op::below_immediate, Op::at_least_immediate);
}

CallSite site_of_operation(const Prototype& function, int at) {
  CallSite site{.kind = CallSite::Kind::operation};
  site.results = lua54::Instruction(function, at).stores_in_table() ? 0 : 1;
  const int locals = site.registers = static_cast<int>(lua54::locals_at(function, at).size());
  const RegisterSet live = live_after_operation(function, at);
  for (int reg = locals; reg < function.register_count; ++reg) {
    if (!live[static_cast<std::size_t>(reg)]) continue;
    while (site.registers++ < reg) site.dead.push_back(site.registers - 1);
  }
  return site;
}

/// Adds the register, and that of its table, if it holds a key that an instruction would hold in a shorter
/// function.
void note_far_key(const Prototype& function, int here, int reg, int writer, CallSite& site) {
  using lua54::Instruction;
  using lua54::Op;

  const Instruction load(function, writer);
  if (load.op() != Op::load_constant || load.bx() <= lua54::last_near_constant ||
      function.constants[load.bx()].tag != Raw::short_string)
    return;
  for (int at = 0; at < here; ++at) {
    const Instruction jump(function, at);
    if (jump.op() == Op::jump && jump.target(at) == writer + 1) return;
  }
  for (int at = here + 1; at < function.code_size && !Instruction(function, at).writes(reg); ++at) {
    const Instruction store(function, at);
    if (store.op() != Op::set_table || store.b() != reg) continue;
    const Instruction table(function, std::max(writer - 1, 0));
    if (table.op() == Op::get_upvalue && table.a() == store.a() && table.a() >= std::ssize(site.locals))
      site.far_targets.push_back(
          {table.a(), std::string(lua54::text_of(function.upvalues[table.b()].name)), true});
    site.far_targets.push_back(
        {reg,
         std::string(lua54::text_of(lua54::object_in<lua54::String>(function.constants[load.bx()].bits)))});
    return;
  }
}

/// What follows from the instruction alone.
std::optional<CallSite> bare_site(const Prototype& function, int at) {
  using enum CallSite::Kind;
  using lua54::Op;
  const lua54::Instruction code(function, at);
  const int a = code.a();
  switch (code.op()) {
    case Op::call: return CallSite{.registers = a, .results = code.c() - 1};
    case Op::tail_call: return CallSite{.registers = a, .results = LUA_MULTRET, .is_tail_call = true};
    case Op::generic_call: return CallSite{.kind = iteration, .registers = a + 4, .results = code.c()};
    case Op::concat:
      return CallSite{
          .kind = concatenation, .registers = a + 2, .further_registers = code.b() - 2, .results = 1};
    case Op::close:
      return CallSite{.kind = block_end, .registers = a, .further_registers = function.register_count - a};
    case Op::return_many:
      if (!code.k()) return std::nullopt;
      return CallSite{.kind = function_end, .further_registers = LUAI_MAXSTACK, .first_result = a};
    default: return may_call_metamethod(code) ? std::optional(site_of_operation(function, at)) : std::nullopt;
  }
}

}  // namespace

std::optional<int> instruction_of_call(const Prototype* function, bool iterates, std::size_t ordinal) {
  for (int at = 0; at < function->code_size; ++at) {
    if (is_site({*function, at}, iterates) && ordinal-- == 0) return at;
  }
  return std::nullopt;
}

std::optional<CallSite> call_site(const Prototype* function, std::int64_t at) {
  using lua54::Instruction;
  using lua54::Op;
  if (at < 0 || at >= function->code_size) return std::nullopt;
  const int here = static_cast<int>(at);
  std::optional<CallSite> found = bare_site(*function, here);
  if (!found) return found;
  CallSite& site = *found;
  site.line = line_of(function, here);

  const auto locals = lua54::locals_at(*function, here);
  for (const lua54::LocalInfo* local : locals) {
    if (std::ssize(site.locals) < site.registers) site.locals.emplace_back(lua54::text_of(local->name));
  }
  const bool is_stripped = function->line_info_size == 0;
  site.needs_debug_information = is_stripped && !site.is_in_outline();
  const auto in_scope_of = [&](int reg, int place) {
    if (is_stripped) return reg < site.registers;
    if (reg >= std::ssize(locals) || reg >= site.registers) return false;
    const lua54::LocalInfo& local = *locals[static_cast<std::size_t>(reg)];
    return local.start <= place && place < local.end;
  };
  std::array<int, 256> last_constructor{};
  for (int place = 0; place < function->code_size; ++place) {
    const Instruction instruction(*function, place);
    const int a = instruction.a();
    const bool loops_here = instruction.target(place) <= here && here < place && a < site.registers;
    site.ordinal += place < here && is_site(instruction, site.kind == CallSite::Kind::iteration) ? 1U : 0U;
    switch (instruction.op()) {
      case Op::new_table: last_constructor.at(static_cast<std::size_t>(a)) = place; break;
      case Op::set_list:
        if (last_constructor.at(static_cast<std::size_t>(a)) < here && here < place) site.tables.push_back(a);
        break;
      case Op::numeric_loop:
        if (loops_here) site.numeric_loops.push_back(a);
        break;
      case Op::generic_loop:
        if (!loops_here) break;
        site.generic_loops.push_back(a);
        site.closes.push_back(a + 3);
        break;
      case Op::to_be_closed:
        site.needs_debug_information = site.needs_debug_information || is_stripped;
        if (place < here && in_scope_of(a, place)) site.closes.push_back(a);
        break;
      case Op::closure: {
        const Prototype& inner = *function->inner[instruction.bx()];
        for (int i = 0; i < inner.upvalue_count; ++i) {
          const int reg = inner.upvalues[i].index;
          const bool own = in_scope_of(reg, place) || (reg == a && in_scope_of(reg, place + 1));
          if (inner.upvalues[i].in_stack != 0 && own) site.captured.push_back(reg);
        }
        break;
      }
      default: break;
    }
  }
  for (auto reg = static_cast<int>(site.locals.size()); reg < site.registers; ++reg) {
    int writer = here - 1;
    while (writer > 0 && !Instruction(*function, writer).writes(reg)) --writer;
    if (writer > 0 && Instruction(*function, writer - 1).op() == Op::load_false_and_skip)
      site.outcomes.push_back(reg);
    if (writer >= 0) note_far_key(*function, here, reg, writer, site);
  }
  // Without scopes, a register that some closure has may by now be one that the VM trusts.
  std::erase_if(site.captured, [&](int reg) {
    return is_stripped && (std::ranges::count(site.tables, reg) != 0 ||
                           std::ranges::any_of(site.numeric_loops,
                                               [&](int first) { return reg >= first && reg < first + 3; }));
  });
  // A tail call has closed its upvalues already.
  if (site.is_tail_call) site.captured.clear();
  std::ranges::sort(site.closes);
  return found;
}

}  // namespace moonstate::detail

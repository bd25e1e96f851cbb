#include "vm/layout/call_site.hpp"

#include <algorithm>
#include <array>

#include "vm/layout/instruction.hpp"

namespace moonstate::detail {

namespace {

bool is_site(lua54::Instruction instruction, bool iterates) {
  using lua54::Op;
  return iterates ? instruction.op() == Op::generic_call
                  : instruction.op() == Op::call || instruction.op() == Op::tail_call;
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
  const Instruction call(*function, here);
  if (!is_site(call, false) && !is_site(call, true)) return std::nullopt;
  CallSite site;
  site.line = line_of(function, here);
  site.iterates = call.op() == Op::generic_call;
  site.registers = call.a() + (site.iterates ? 4 : 0);
  site.results = site.iterates ? call.c() : call.op() == Op::call ? call.c() - 1 : LUA_MULTRET;

  const auto locals = lua54::locals_at(*function, here);
  for (const lua54::LocalInfo* local : locals) {
    if (std::ssize(site.locals) < site.registers) site.locals.emplace_back(lua54::text_of(local->name));
  }
  const auto in_scope_of = [&](int reg, int place) {
    if (reg >= std::ssize(locals) || reg >= site.registers) return false;
    const lua54::LocalInfo& local = *locals[static_cast<std::size_t>(reg)];
    return local.start <= place && place < local.end;
  };
  std::array<int, 256> last_constructor{};
  for (int place = 0; place < function->code_size; ++place) {
    const Instruction instruction(*function, place);
    const int a = instruction.a();
    const bool loops_here = instruction.target(place) <= here && here < place;
    site.ordinal += place < here && is_site(instruction, site.iterates) ? 1U : 0U;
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
  // A tail call has closed its upvalues already.
  site.is_tail_call = call.op() == Op::tail_call;
  if (site.is_tail_call) site.captured.clear();
  std::ranges::sort(site.closes);
  return site;
}

}  // namespace moonstate::detail

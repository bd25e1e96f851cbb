// The part of Capture that reads the frames of a suspended coroutine.

#include <algorithm>

#include "base/hash.hpp"
#include "capture/capture.hpp"
#include "document/keys.hpp"

namespace moonstate::detail {

const Resumable* Capture::resumable_of(const FrameView& frame) const {
  if (frame.function.type != Raw::light_function) return nullptr;
  return traits_.find_resumable(
      reinterpret_cast<lua_CFunction>(static_cast<std::uintptr_t>(frame.function.bits)));
}

std::optional<Refusal> Capture::obstacle_in(Raw thread, const FrameView& frame, bool is_innermost) {
  if (frame.at < 0) {
    bool can_resume = is_innermost ? frame.continuation == nullptr : resumable_of(frame) != nullptr;
    if (traits_.find_continuation(frame.continuation) != nullptr)
      can_resume = frame.unwinds == LUA_OK && closes_in(frame).empty();
    if (can_resume && !frame.is_closing) return std::nullopt;
    return Refusal{
        "it waits inside a C function that cannot be saved",
        traits_.host_thread.type == Raw::nil ? "" : "name its continuation with Saver::continuation"};
  }
  const FunctionCode* code = code_of(frame.function);
  if (code == nullptr) {
    // Any other is refused in its own place. One of the host's has a name, but no place in its code has.
    if (!graph_.has(node_of(frame.function), Tag::name)) return std::nullopt;
    return Refusal{"it waits inside a Lua function that the host made", "put that function in a module"};
  }
  const CallSite* site = traits_.code->site(*code, frame.at);
  if (site == nullptr || is_innermost)
    return Refusal{"a debug hook has suspended it", "", code->file, code->facts.line};
  if (site->needs_debug_information)
    return Refusal{"it waits in stripped bytecode, at a place that needs the names of its locals",
                   "ship the file that `moonstate outline` writes", code->file};
  for (const int iterator : site->generic_loops) {
    const Raw function = heap_.slot(thread, frame.first_register + iterator);
    if (function.type == Raw::light_function &&
        function.bits == reinterpret_cast<std::uintptr_t>(traits_.unordered_iterator))
      return Refusal{"it waits inside a traversal in Lua's own order, which a load cannot keep",
                     traits_.host_thread.type == Raw::nil
                         ? "loop over a list of the keys"
                         : "loop over a list of the keys, or ask for `ordered_pairs`",
                     code->file, site->line};
  }
  return std::nullopt;
}

Datum Capture::add_slots(Raw thread, int first, int count) {
  if (count == 0) return {};
  items_.clear();
  for (int slot = first; slot < first + count; ++slot) items_.push_back(datum_of(heap_.slot(thread, slot)));
  return graph_.add_list(items_);
}

std::span<const int> Capture::closes_in(const FrameView& frame) const {
  return {std::ranges::lower_bound(thread_.closes, frame.first_register),
          std::ranges::lower_bound(thread_.closes, frame.first_register + frame.register_count)};
}

Datum Capture::add_continued_frame(Raw thread, const FrameView& frame, const Continuation& continuation) {
  const auto field = [&](std::string_view name, Datum value) { return Field{graph_.intern(name), value}; };
  const bool is_innermost = &frame == &thread_.frames.back();
  const int count = is_innermost ? std::max(thread_.top - frame.first_register + 1, 0) : frame.register_count;
  return graph_.add_record(
      {field(key::function, datum_of(frame.function)),
       field(key::registers, add_slots(thread, frame.first_register, count)),
       field(key::continuation, graph_.intern(continuation.name)),
       field(key::context, Datum::of_integer(frame.context)),
       field(key::results, is_innermost ? Datum() : Datum::of_integer((&frame + 1)->results_wanted)),
       field(key::handler, frame.handler < 0 ? Datum() : Datum::of_integer(frame.handler))});
}

Datum Capture::add_c_frame(Raw thread, const FrameView& frame) {
  if (const Continuation* continuation = traits_.find_continuation(frame.continuation))
    return add_continued_frame(thread, frame, *continuation);
  const auto field = [&](std::string_view name, Datum value) { return Field{graph_.intern(name), value}; };
  const Datum function = datum_of(frame.function);
  const Resumable* resumable = frame.register_count == 0 ? nullptr : resumable_of(frame);
  const int slots = resumable == nullptr ? 0 : resumable->slots;
  if (frame.unwinds == LUA_OK)
    return graph_.add_record({field(key::function, function),
                              field(key::registers, add_slots(thread, frame.first_register, slots))});

  // Of the frames that the error has ended, only what is still to be closed matters.
  const auto add_slot = [&](int slot) { items_.push_back(datum_of(heap_.slot(thread, slot))); };
  items_.clear();
  for (int slot = 0; slot < slots; ++slot) add_slot(frame.first_register + slot);
  items_.emplace_back();
  for (const int slot : closes_in(frame)) add_slot(slot);
  add_slot(frame.first_register + frame.register_count - 1);
  const Datum registers = graph_.add_list(items_);
  items_.resize(closes_in(frame).size());
  std::ranges::generate(items_, [number = slots + 1]() mutable { return Datum::of_integer(++number); });
  return graph_.add_record({field(key::function, function), field(key::registers, registers),
                            field(key::close, items_.empty() ? Datum() : graph_.add_list(items_)),
                            field(key::unwinds, Datum::of_integer(frame.unwinds))});
}

/// A register that nothing will read is nil, whatever was left in it.
Datum Capture::add_registers(Raw thread, const FrameView& frame, const CallSite& site) {
  const auto closes = closes_in(frame);
  const int end_of_results =
      site.kind == CallSite::Kind::function_end ? site.first_result + frame.result_count : 0;
  int count = site.kind == CallSite::Kind::concatenation ? frame.register_count : site.registers;
  count = std::max({count, end_of_results, closes.empty() ? 0 : closes.back() - frame.first_register + 1});
  const auto is_live = [&](int place) {
    if (place < site.registers || !site.closes_locals()) return std::ranges::count(site.dead, place) == 0;
    return (place >= site.first_result && place < end_of_results) ||
           std::ranges::binary_search(closes, frame.first_register + place);
  };
  items_.clear();
  for (int place = 0; place < count; ++place)
    items_.push_back(is_live(place) ? datum_of(heap_.slot(thread, frame.first_register + place)) : Datum());
  return count == 0 ? Datum() : graph_.add_list(items_);
}

Datum Capture::add_lua_frame(Raw thread, const FrameView& frame, const FunctionCode& code) {
  const auto field = [&](std::string_view name, Datum value) { return Field{graph_.intern(name), value}; };
  const auto flag = [](bool is_set) { return is_set ? Datum::of_boolean(true) : Datum(); };
  const Datum function = datum_of(frame.function);
  const CallSite& site = *traits_.code->site(code, frame.at);
  origins.waits.try_emplace({&code, frame.at}, site);
  const Datum registers = add_registers(thread, frame, site);
  for (const auto& [slot, cell] : thread_.open_cells) {
    if (slot >= frame.first_register && slot < frame.first_register + site.registers)
      open_registers_.push_back(
          {registers.node(), static_cast<std::size_t>(slot - frame.first_register), cell});
  }
  const Datum varargs = add_slots(thread, frame.first_vararg, frame.vararg_count);
  items_.clear();
  for (const int slot : closes_in(frame))
    items_.push_back(Datum::of_integer(slot - frame.first_register + 1));
  const bool returns = site.kind == CallSite::Kind::function_end;
  return graph_.add_record(
      {field(key::function, function), field(key::registers, registers), field(key::varargs, varargs),
       field(key::at, Datum::of_integer(frame.at)),
       field(key::code, has_digest() ? Datum() : graph_.intern(hex_word(code.facts.shape))),
       field(key::close, items_.empty() ? Datum() : graph_.add_list(items_)),
       field(key::tail, flag(frame.was_tail_called)), field(key::negated, flag(frame.negates_result)),
       field(key::results, returns ? Datum::of_integer(frame.result_count) : Datum())});
}

}  // namespace moonstate::detail

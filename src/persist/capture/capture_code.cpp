// The part of Capture that reads closures, coroutines and userdata.
#include <algorithm>

#include "common/hash.hpp"
#include "persist/capture/capture.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {

void Capture::read_other(NodeId id, Origin origin) {
  const Raw object = origin.raw();
  bool can_be_named = false;
  if (origin.is_cell()) {
    const CellId cell = heap_.cell_of(object, origin.upvalue);
    can_be_named = !heap_.is_open(cell);
    define(id, Tag::cell, datum_of(heap_.value_in(cell)));
  } else if (origin.type == Raw::userdata || origin.type == Raw::light_userdata) {
    can_be_named = traits_.save_object(heap_, object, graph_, id);
  } else if (traits_.code == nullptr) {
    define_refused(graph_, id,
                   origin.type == Raw::thread
                       ? Refusal{"it is a coroutine that has no name", "list it among the permanents"}
                       : traits_.explain_nameless(""));
  } else if (!heap_.knows_layout()) {
    define_refused(graph_, id, {unknown_layout_message});
  } else if (origin.type == Raw::lua_function) {
    can_be_named = read_closure(id, object);
  } else if (origin.type == Raw::thread) {
    read_thread(id, object);
  } else {
    read_native(id, object);
  }
  origins.objects[id - origins.first].can_be_named = can_be_named;
}

/// Returns whether it can be named, as one that shares a coroutine's register cannot.
bool Capture::read_closure(NodeId id, Raw closure) {
  const FunctionCode* code = code_of(closure);
  if (code == nullptr) {
    define_refused(graph_, id, traits_.explain_nameless(heap_.source_of(closure)));
    return false;
  }
  origins.closures.push_back({id, code});
  fields_ = {{Tag::fn, graph_.intern(code->name)}, {Tag::code, graph_.intern(code->fingerprint)}};
  if (code->nth != 0) fields_.push_back({Tag::nth, Datum::of_integer(code->nth)});
  std::uint8_t number = 0;
  bool has_open_cell = false;
  for (const UpvalueFacts& upvalue : code->facts.upvalues) {
    const CellId cell = heap_.cell_of(closure, ++number);
    std::uint32_t& entry = entries_[reinterpret_cast<std::uintptr_t>(cell)];
    if (entry == 0) entry = add_node({closure.bits, closure.type, number}) + 1;
    has_open_cell = has_open_cell || heap_.is_open(cell);
    fields_.push_back({graph_.intern(upvalue.name), Datum::of_node(entry - 1)});
  }
  graph_.define(id, {}, fields_);
  return !has_open_cell;
}

void Capture::read_native(NodeId id, Raw closure) {
  const lua_CFunction function = closure.type == Raw::c_closure ? heap_.function_of(closure) : nullptr;
  const auto native = std::ranges::find(traits_.natives, function, &Native::function);
  if (native == traits_.natives.end()) {
    return define_refused(graph_, id,
                          {"it is a C function that has no name",
                           "bind it before the game starts, or keep it in a transient global"});
  }
  heap_.read_upvalues(closure, raw_items_);
  items_.clear();
  for (const Raw upvalue : raw_items_) items_.push_back(datum_of(upvalue));
  fields_ = {{Tag::native, graph_.intern(native->name)}};
  graph_.define(id, items_, fields_);
}

void Capture::read_thread(NodeId id, Raw thread) {
  heap_.read_thread(thread, thread_);
  if (thread_.is_main) return define(id, Tag::thread, graph_.intern("main"));
  if (thread_.status == LUA_OK && !thread_.frames.empty())
    return define_refused(graph_, id, {"it is a coroutine that is running"});
  frame_list_.clear();
  if (thread_.status == LUA_YIELD) {
    for (const FrameView& frame : thread_.frames) {
      if (const auto obstacle = obstacle_in(thread, frame, &frame == &thread_.frames.back()))
        return define_refused(graph_, id, *obstacle);
    }
    for (const FrameView& frame : thread_.frames) frame_list_.push_back(add_frame(thread, frame));
    fields_ = {{Tag::thread, graph_.intern("suspended")}, {Tag::frames, graph_.add_list(frame_list_)}};
    return graph_.define(id, {}, fields_);
  }
  if (thread_.status == LUA_OK) {
    if (thread_.top != 0) frame_list_.push_back(datum_of(heap_.slot(thread, 1)));
    fields_ = {{Tag::thread, graph_.intern(thread_.top != 0 ? "fresh" : "dead")}};
    return graph_.define(id, frame_list_, fields_);
  }
  // It died of an error, which `coroutine.close` still gives after it has closed these.
  for (const int slot : thread_.closes) frame_list_.push_back(datum_of(heap_.slot(thread, slot)));
  fields_ = {{Tag::thread, graph_.intern("dead")},
             {Tag::error, thread_.top != 0 ? datum_of(heap_.slot(thread, thread_.top)) : Datum()},
             {Tag::close, graph_.add_list(frame_list_)}};
  graph_.define(id, {}, fields_);
}

const Resumable* Capture::resumable_of(const FrameView& frame) const {
  if (frame.function.type != Raw::light_function) return nullptr;
  return traits_.find_resumable(
      reinterpret_cast<lua_CFunction>(static_cast<std::uintptr_t>(frame.function.bits)));
}

std::optional<Refusal> Capture::obstacle_in(Raw thread, const FrameView& frame, bool is_innermost) {
  constexpr const char* in_metamethod = "it waits inside a metamethod or a <close> handler";
  constexpr const char* wait_outside = "wait in the code that triggers it instead";
  if (frame.at < 0) {
    if (frame.is_closing) return Refusal{in_metamethod, wait_outside};
    if (is_innermost ? frame.continuation == nullptr : resumable_of(frame) != nullptr) return std::nullopt;
    return Refusal{"it waits inside a C function that cannot be saved"};
  }
  const FunctionCode* code = code_of(frame.function);
  if (code == nullptr) {
    // Any other is refused in its own place. One of the host's has a name, but no place in its code has.
    if (!graph_.has(node_of(frame.function), Tag::name)) return std::nullopt;
    return Refusal{"it waits inside a Lua function that the host made", "put that function in a module"};
  }
  const CallSite* site = traits_.code->site(*code, frame.at);
  if (site == nullptr || is_innermost)
    return Refusal{in_metamethod, wait_outside, code->file, line_of(code->facts.prototype, frame.at)};
  for (const int iterator : site->generic_loops) {
    const Raw function = heap_.slot(thread, frame.first_register + iterator);
    if (function.type == Raw::light_function &&
        function.bits == reinterpret_cast<std::uintptr_t>(traits_.unordered_iterator))
      return Refusal{"it waits inside a traversal in Lua's own order, which a load cannot keep",
                     "loop over a list of the keys", code->file, site->line};
  }
  return std::nullopt;
}

Datum Capture::add_slots(Raw thread, int first, int count) {
  if (count == 0) return {};
  items_.clear();
  for (int slot = first; slot < first + count; ++slot) items_.push_back(datum_of(heap_.slot(thread, slot)));
  return graph_.add_list(items_);
}

Datum Capture::add_frame(Raw thread, const FrameView& frame) {
  const auto field = [&](std::string_view key, Datum value) { return Field{graph_.intern(key), value}; };
  const Datum function = datum_of(frame.function);
  const FunctionCode* code = frame.at < 0 ? nullptr : code_of(frame.function);
  if (code == nullptr) {
    const Resumable* resumable = frame.register_count == 0 ? nullptr : resumable_of(frame);
    const Datum slots = add_slots(thread, frame.first_register, resumable == nullptr ? 0 : resumable->slots);
    return graph_.add_record({field("function", function), field("registers", slots)});
  }
  const int count = origins.waits.try_emplace({code, frame.at}, *traits_.code->site(*code, frame.at))
                        .first->second.registers;
  const Datum registers = add_slots(thread, frame.first_register, count);
  const auto is_own = [&](int slot) {
    return slot >= frame.first_register && slot < frame.first_register + count;
  };
  for (const auto& [slot, cell] : thread_.open_cells) {
    if (is_own(slot))
      open_registers_.push_back(
          {registers.node(), static_cast<std::size_t>(slot - frame.first_register), cell});
  }
  const Datum varargs = add_slots(thread, frame.first_vararg, frame.vararg_count);
  items_.clear();
  for (const int slot : thread_.closes) {
    if (is_own(slot)) items_.push_back(Datum::of_integer(slot - frame.first_register + 1));
  }
  return graph_.add_record({field("function", function), field("registers", registers),
                            field("varargs", varargs), field("at", Datum::of_integer(frame.at)),
                            field("code", graph_.intern(hex_word(code->facts.shape))),
                            field("close", items_.empty() ? Datum() : graph_.add_list(items_)),
                            field("tail", frame.was_tail_called ? Datum::of_boolean(true) : Datum())});
}

}  // namespace moonstate::detail

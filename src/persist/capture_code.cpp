// The part of Capture that reads closures, coroutines and userdata.
#include <algorithm>

#include "common/hash.hpp"
#include "persist/capture.hpp"
#include "vm/heap.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

constexpr const char* nameless_c_function =
    "it is a C function that has no name; bind it before the game starts, or keep it in a transient global";
constexpr const char* waits_in_metamethod =
    "it waits inside a metamethod or a <close> handler; wait in the code that triggers it instead";

}  // namespace

void Capture::read_other(NodeId id, Origin origin) {
  const std::size_t place = id - origins.first;
  inspector_.push(origin.raw());
  const int top = lua_gettop(L_);
  if (origin.upvalue != 0) {
    const void* cell = lua_upvalueid(L_, top, origin.upvalue);
    origins.objects[place].can_be_named = !is_open_cell(cell);
    origins.stamps[place] = Heap::stamp_of(cell);
    lua_getupvalue(L_, top, origin.upvalue);
    define(id, Tag::cell, add(-1));
  } else if (origin.type == Raw::userdata || origin.type == Raw::light_userdata) {
    origins.objects[place].can_be_named = dialect_.is_repeatable(L_);
    graph_.define(id, {}, dialect_.save_object(L_, graph_));
  } else if (dialect_.code == nullptr) {
    refuse(id, origin.type == Raw::thread ? "it is a coroutine that has no name; list it among the permanents"
                                          : dialect_.explain_nameless(""));
  } else if (!inspector_.is_direct()) {
    refuse(id, unknown_layout_message);
  } else if (origin.type == Raw::lua_function) {
    read_closure(id, origin.raw());
  } else {
    origins.objects[place].can_be_named = false;
    origin.type == Raw::thread ? read_thread(id, lua_tothread(L_, top)) : read_native(id);
  }
  if (graph_.has(id, Tag::refused)) origins.objects[place].can_be_named = false;
  lua_settop(L_, top - 1);
}

void Capture::read_closure(NodeId id, Raw closure) {
  const Code* code = dialect_.code->find(prototype_of(closure));
  if (code == nullptr) return refuse(id, dialect_.explain_nameless(source_of(prototype_of(closure))));
  fields_ = {{Tag::fn, graph_.intern(code->name)}, {Tag::code, graph_.intern(code->fingerprint)}};
  if (code->nth != 0) fields_.push_back({Tag::nth, Datum::of_integer(code->nth)});
  std::uint8_t number = 0;
  for (const UpvalueFacts& upvalue : code->facts.upvalues) {
    const void* cell = lua_upvalueid(L_, -1, ++number);
    std::uint32_t& mark = marks_[reinterpret_cast<std::uintptr_t>(cell)];
    if (mark == 0) mark = add_node({closure.bits, closure.type, number}) + 1;
    if (is_open_cell(cell)) origins.objects[id - origins.first].can_be_named = false;
    fields_.push_back({graph_.intern(upvalue.name), Datum::of_node(mark - 1)});
  }
  graph_.define(id, {}, fields_);
}

void Capture::read_native(NodeId id) {
  const auto native = std::ranges::find(dialect_.natives, lua_tocfunction(L_, -1), &Native::function);
  if (native == dialect_.natives.end()) return refuse(id, nameless_c_function);
  items_.clear();
  for (int upvalue = 1; lua_getupvalue(L_, -1, upvalue) != nullptr; ++upvalue, lua_pop(L_, 1))
    items_.push_back(add(-1));
  fields_ = {{Tag::native, graph_.intern(native->name)}};
  graph_.define(id, items_, fields_);
}

void Capture::read_thread(NodeId id, lua_State* thread) {
  lua_rawgeti(L_, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  if (lua_tothread(L_, -1) == thread) return define(id, Tag::thread, graph_.intern("main"));
  const int status = lua_status(thread);
  read_frames(thread, frames_);
  read_pending_closes(thread, closes_);
  read_open_cells(thread, open_cells_);
  if (status == LUA_OK && !frames_.empty()) return refuse(id, "it is a coroutine that is running");
  frame_list_.clear();
  if (status == LUA_YIELD) {
    for (const FrameView& frame : frames_) {
      if (const char* obstacle = obstacle_in(thread, frame, &frame == &frames_.back()))
        return refuse(id, obstacle);
    }
    for (const FrameView& frame : frames_) frame_list_.push_back(add_frame(thread, frame));
    fields_ = {{Tag::thread, graph_.intern("suspended")}, {Tag::frames, graph_.add_list(frame_list_)}};
    return graph_.define(id, {}, fields_);
  }
  const bool has_values = lua_gettop(thread) > 0;
  if (status == LUA_OK) {
    if (has_values) frame_list_.push_back(datum_of(read_slot(thread, 1)));
    fields_ = {{Tag::thread, graph_.intern(has_values ? "fresh" : "dead")}};
    return graph_.define(id, frame_list_, fields_);
  }
  // It died of an error, which `coroutine.close` still gives after it has closed these.
  for (const int slot : closes_) frame_list_.push_back(datum_of(read_slot(thread, slot)));
  const int error = (frames_.empty() ? 0 : frames_.back().first_register - 1) + lua_gettop(thread);
  fields_ = {{Tag::thread, graph_.intern("dead")},
             {Tag::error, has_values ? datum_of(read_slot(thread, error)) : Datum()},
             {Tag::close, graph_.add_list(frame_list_)}};
  graph_.define(id, {}, fields_);
}

const CallSite* Capture::site_of(const FrameView& frame) {
  const std::pair key(prototype_of(frame.function), frame.at);
  auto known = sites_.find(key);
  if (known == sites_.end()) known = sites_.emplace(key, call_site(key.first, key.second)).first;
  const std::optional<CallSite>& site = known->second;
  return site ? &*site : nullptr;
}

const Resumable* Capture::resumable_of(const FrameView& frame) const {
  for (const Resumable& resumable : dialect_.resumables) {
    if (frame.function.type == Raw::light_function &&
        frame.function.bits == reinterpret_cast<std::uintptr_t>(resumable.function))
      return &resumable;
  }
  return nullptr;
}

const char* Capture::obstacle_in(lua_State* thread, const FrameView& frame, bool is_innermost) {
  if (frame.at < 0) {
    if (frame.is_closing) return waits_in_metamethod;
    const bool is_known = is_innermost ? frame.continuation == nullptr : resumable_of(frame) != nullptr;
    return is_known ? nullptr : "it waits inside a C function that cannot be saved";
  }
  const CallSite* site = site_of(frame);
  if (site == nullptr || is_innermost) return waits_in_metamethod;
  for (const int iterator : site->generic_loops) {
    const Raw function = read_slot(thread, frame.first_register + iterator);
    if (function.type == Raw::light_function &&
        function.bits == reinterpret_cast<std::uintptr_t>(dialect_.unordered_iterator))
      return "it waits inside a traversal in Lua's own order, which a load cannot keep; loop over a list of "
             "the keys";
  }
  return nullptr;
}

Datum Capture::add_slots(lua_State* thread, int first, int count) {
  if (count == 0) return {};
  items_.clear();
  for (int slot = first; slot < first + count; ++slot) items_.push_back(datum_of(read_slot(thread, slot)));
  return graph_.add_list(items_);
}

Datum Capture::add_frame(lua_State* thread, const FrameView& frame) {
  const Datum function = datum_of(frame.function);
  const Resumable* resumable = frame.register_count == 0 ? nullptr : resumable_of(frame);
  const int count = frame.at >= 0 ? site_of(frame)->registers : resumable != nullptr ? resumable->slots : 0;
  const Datum registers = add_slots(thread, frame.first_register, count);
  const auto field = [&](std::string_view key, Datum value) { return Field{graph_.intern(key), value}; };
  if (frame.at < 0) return graph_.add_record({field("function", function), field("registers", registers)});

  const auto is_own = [&](int slot) {
    return slot >= frame.first_register && slot < frame.first_register + count;
  };
  for (const auto& [slot, cell] : open_cells_) {
    if (is_own(slot))
      open_registers_.push_back(
          {registers.node(), static_cast<std::size_t>(slot - frame.first_register), cell});
  }
  const Datum varargs = add_slots(thread, frame.first_vararg, frame.vararg_count);
  items_.clear();
  for (const int slot : closes_) {
    if (is_own(slot)) items_.push_back(Datum::of_integer(slot - frame.first_register + 1));
  }
  const Code* code = dialect_.code->find(prototype_of(frame.function));
  return graph_.add_record(
      {field("function", function), field("registers", registers), field("varargs", varargs),
       field("at", Datum::of_integer(frame.at)),
       field("code", code == nullptr ? Datum() : graph_.intern(hex_word(code->facts.outline))),
       field("close", items_.empty() ? Datum() : graph_.add_list(items_)),
       field("tail", frame.was_tail_called ? Datum::of_boolean(true) : Datum())});
}

}  // namespace moonstate::detail

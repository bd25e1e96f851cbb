// The part of Capture that reads closures, coroutines and userdata.
#include <algorithm>

#include "capture/capture.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {

void Capture::read_other(NodeId id, Origin origin) {
  const Raw object = origin.raw();
  bool is_reusable = false;
  if (origin.is_cell()) {
    const CellId cell = heap_.cell_of(object, origin.upvalue);
    is_reusable = !is_in_coroutine(cell);
    has_digest() ? digest_->add_scalars(id, digest_entry(id, 0, heap_.value_in(cell)))
                 : define(id, Tag::cell, datum_of(heap_.value_in(cell)));
  } else if (origin.type == Raw::userdata || origin.type == Raw::light_userdata) {
    is_reusable = read_userdata(id, object);
  } else if (traits_.code == nullptr) {
    define_refused(graph_, id,
                   origin.type == Raw::thread
                       ? Refusal{"it is a coroutine that has no name", "list it among the permanents"}
                       : traits_.explain_nameless(""));
  } else if (!heap_.knows_layout()) {
    define_refused(graph_, id, {unknown_layout_message});
  } else if (origin.type == Raw::lua_function) {
    is_reusable = read_closure(id, object);
  } else if (origin.type == Raw::thread) {
    read_thread(id, object);
  } else {
    read_native(id, object);
  }
  origins.objects[id - origins.first].is_reusable = is_reusable;
}

bool Capture::is_in_coroutine(CellId cell) const {
  return heap_.is_open(cell) && !heap_.is_on_stack_of(cell, traits_.host_thread);
}

/// Returns whether it is reusable.
bool Capture::read_userdata(NodeId id, Raw userdata) {
  const bool is_reusable = traits_.save_object(heap_, userdata, graph_, id);
  if (userdata.type != Raw::userdata || !heap_.knows_layout() || !graph_.has(id, Tag::type))
    return is_reusable;
  heap_.read_user_values(userdata, raw_items_);
  while (!raw_items_.empty() && raw_items_.back().type == Raw::nil) raw_items_.pop_back();
  items_.clear();
  for (const Raw value : raw_items_) items_.push_back(datum_of(value));
  if (!items_.empty()) graph_.define(id, items_, graph_.fields(id));
  return is_reusable;
}

Capture::ClosureForm& Capture::form_of(Raw closure) {
  const Prototype* prototype = heap_.prototype_of(closure);
  std::uint32_t& entry = entries_[reinterpret_cast<std::uintptr_t>(prototype)];
  if (entry == 0) {
    const FunctionCode* code = traits_.code->find(prototype);
    forms_.push_back({code != nullptr ? code : traits_.identify(prototype)});
    entry = static_cast<std::uint32_t>(forms_.size());
  }
  return forms_[entry - 1];
}

void Capture::give_shape(ClosureForm& form) {
  const FunctionCode& code = *form.code;
  fields_ = {{Tag::fn, graph_.add_string(code.name)},
             {Tag::code, graph_.add_string(code.fingerprint)},
             {Tag::index, Datum::of_integer(static_cast<std::int64_t>(code.index))}};
  if (code.nth != 0) fields_.push_back({Tag::nth, Datum::of_integer(code.nth)});
  NodeId place = 0;
  for (const UpvalueFacts& upvalue : code.facts.upvalues)
    fields_.push_back({graph_.intern(upvalue.name), Datum::of_node(place++)});
  const Graph::Arrival& arrival = graph_.arrival_of(fields_);
  form.shape = arrival.shape;
  form.first_slot = static_cast<std::uint32_t>(form_slots_.size());
  for (const std::uint32_t from : arrival.order) form_slots_.push_back(fields_[from].value);
}

/// Returns whether it is reusable, as one that shares a coroutine's register is not.
bool Capture::read_closure(NodeId id, Raw closure) {
  ClosureForm& form = form_of(closure);
  const FunctionCode* code = form.code;
  if (code == nullptr) {
    define_refused(graph_, id, traits_.explain_nameless(heap_.source_of(closure)));
    return false;
  }
  origins.closures.push_back({id, code});
  cells_.resize(code->facts.upvalues.size());
  std::uint8_t number = 0;
  bool has_open_cell = false;
  for (NodeId& node : cells_) {
    const CellId cell = heap_.cell_of(closure, ++number);
    std::uint32_t& entry = entries_[reinterpret_cast<std::uintptr_t>(cell)];
    if (entry == 0) entry = add_node({closure.bits, closure.type, number}) + 1;
    has_open_cell = has_open_cell || is_in_coroutine(cell);
    node = entry - 1;
  }
  if (has_digest()) {
    digest_->add_scalars(id, Digest::mix(Digest::word_of(code->name), static_cast<std::uint64_t>(code->nth)));
    for (std::size_t place = 0; place < cells_.size(); ++place)
      digest_->add_upvalue(id, Digest::word_of(code->facts.upvalues[place].name), cells_[place]);
    return !has_open_cell;
  }
  if (form.shape == Graph::empty_shape) give_shape(form);
  items_.clear();
  for (const Datum slot :
       std::span(form_slots_).subspan(form.first_slot, graph_.shape_keys(form.shape).size()))
    items_.push_back(slot.is_node() ? Datum::of_node(cells_[slot.node()]) : slot);
  graph_.define_shaped(id, form.shape, items_);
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
  for (const Raw upvalue : raw_items_) {
    if (native->translate == nullptr) items_.push_back(datum_of(upvalue));
  }
  if (native->translate != nullptr) native->translate(heap_, raw_items_, graph_, items_);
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
    for (const FrameView& frame : thread_.frames) {
      const FunctionCode* code = frame.at < 0 ? nullptr : code_of(frame.function);
      frame_list_.push_back(code == nullptr ? add_c_frame(thread, frame)
                                            : add_lua_frame(thread, frame, *code));
    }
    fields_ = {{Tag::thread, graph_.intern("suspended")}, {Tag::frames, graph_.add_list(frame_list_)}};
    return graph_.define(id, {}, fields_);
  }
  if (thread_.status == LUA_OK) {
    for (int slot = 1; slot <= thread_.top; ++slot) frame_list_.push_back(datum_of(heap_.slot(thread, slot)));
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

}  // namespace moonstate::detail

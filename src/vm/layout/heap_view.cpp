#include "vm/layout/heap_view.hpp"

#include <algorithm>

#include "vm/heap_copy.hpp"
#include "vm/layout/stamps.hpp"
#include "vm/layout/structs.hpp"

namespace moonstate::detail {
namespace {

Raw raw_of(const lua54::TaggedValue& value) { return Raw::of_tagged(value.bits, value.tag); }

}  // namespace

template <typename T>
const T* HeapView::at(const T* original) const {
  return copy_ == nullptr ? original : static_cast<const T*>(copy_->translate(original));
}

template <typename T>
const T& HeapView::object(Raw value) const {
  return *at(lua54::object_in<const T>(value.bits));
}

std::string_view HeapView::text(Raw string) const { return lua54::text_of(&object<lua54::String>(string)); }

std::string_view HeapView::bytes_of(Raw userdata) const {
  const auto& header = object<lua54::Userdata>(userdata);
  const std::size_t values = header.user_value_count;
  const std::size_t skipped = values == 0 ? 0 : sizeof(void*) + values * sizeof(lua54::TaggedValue);
  return {reinterpret_cast<const char*>(&header + 1) + skipped, header.size};
}

Raw HeapView::metatable(Raw table) const {
  const lua54::Table* metatable = object<lua54::Table>(table).metatable;
  return {reinterpret_cast<std::uintptr_t>(metatable), metatable == nullptr ? Raw::nil : Raw::table};
}

void HeapView::move_items_out(std::vector<Raw>& items, std::vector<RawField>& fields) {
  const auto follows = [&](const RawField& field) {
    return field.key.type == Raw::integer && field.key.bits == items.size() + 1;
  };
  if (std::ranges::none_of(fields, follows)) return;
  const auto integers = std::partition(fields.begin(), fields.end(),
                                       [](const RawField& field) { return field.key.type != Raw::integer; });
  std::sort(integers, fields.end(),
            [](const RawField& a, const RawField& b) { return a.key.bits < b.key.bits; });
  const auto first = std::find_if(integers, fields.end(), follows);
  auto end = first;
  for (; end != fields.end() && follows(*end); ++end) items.push_back(end->value);
  fields.erase(first, end);
}

bool HeapView::read(Raw table, std::vector<Raw>& items, std::vector<RawField>& fields) const {
  using lua54::is_nil_tag;
  const auto& source = object<lua54::Table>(table);
  const lua54::TaggedValue* array = at(source.array);
  const std::size_t size = lua54::array_size(source);
  std::size_t count = 0;
  while (count < size && !is_nil_tag(array[count].tag)) ++count;
  items.resize(count);
  for (std::size_t i = 0; i < count; ++i) items[i] = {array[i].bits, static_cast<Raw::Type>(array[i].tag)};
  // Which entries are empty cannot be predicted, so each is copied, and the next overwrites an empty one.
  const std::span entries(at(source.entries), std::size_t{1} << source.entries_log2);
  if (fields.size() < entries.size()) fields.resize(entries.size());
  RawField* next = fields.data();
  bool any_integer = false;
  bool any_other = false;
  for (const lua54::Entry& entry : entries) {
    const bool is_used = !is_nil_tag(entry.value_tag);
    next->key = {entry.key_bits, static_cast<Raw::Type>(entry.key_tag)};
    next->value = {entry.value_bits, static_cast<Raw::Type>(entry.value_tag)};
    next += static_cast<std::ptrdiff_t>(is_used);
    any_integer |= is_used && entry.key_tag == Raw::integer;
    any_other |= is_used && entry.key_tag != Raw::short_string;
  }
  fields.erase(fields.begin() + (next - fields.data()), fields.end());
  if (size == 0 && !any_other) return !fields.empty();

  for (std::size_t i = count + 1; i < size; ++i) {
    if (!is_nil_tag(array[i].tag)) fields.push_back({{i + 1, Raw::integer}, raw_of(array[i])});
  }
  if (any_integer) move_items_out(items, fields);
  return false;
}

std::optional<TableLayout> HeapView::layout_of(Raw table, std::size_t items,
                                               std::span<const RawField> fields) const {
  const auto& source = object<lua54::Table>(table);
  const auto is_other = [](const RawField& field) { return field.key.type != Raw::integer; };
  const bool has_other_keys = std::ranges::any_of(fields, is_other);
  if (source.array_limit == 0 && items == 0 && has_other_keys) return std::nullopt;
  const bool has_holes = std::ranges::any_of(fields, [&](const RawField& field) {
    return !is_other(field) && static_cast<std::int64_t>(field.key.bits) > 0;
  });
  const std::span entries(at(source.entries),
                          source.last_free == nullptr ? 0 : std::size_t{1} << source.entries_log2);
  const auto is_integers = [](const lua54::Entry& entry) {
    return entry.key_tag == Raw::integer || entry.key_tag == Raw::nil;
  };
  // Without such a key, each run rehashes the table at the same moments.
  const auto is_unsteady = [&](const lua54::Entry& entry) {
    const Raw key = Raw::of_tagged(entry.key_bits, entry.key_tag);
    return !is_integers(entry) && (lua54::is_nil_tag(entry.value_tag) || !key.is_string());
  };
  TableLayout layout{static_cast<std::uint32_t>(lua54::array_size(source)), source.array_limit};
  if (std::ranges::all_of(entries, is_integers)) {
    for (const lua54::Entry& entry : entries) {
      layout.entries.push_back({std::nullopt, entry.next});
      if (entry.key_tag != Raw::nil) layout.entries.back().key = static_cast<std::int64_t>(entry.key_bits);
    }
    if (!entries.empty()) layout.last_free = static_cast<std::uint32_t>(source.last_free - source.entries);
  } else if (!has_holes) {
    // Equal states must give equal saves, so of the rest only what is the same in each run is kept.
    const bool is_full_or_emptied = items == layout.array_size || items == 0;
    if (!is_full_or_emptied || std::ranges::any_of(entries, is_unsteady)) return std::nullopt;
    layout.limit = layout.array_size;
  }
  if (layout == TableLayout::usual(items, has_other_keys, has_holes)) return std::nullopt;
  return layout;
}

void HeapView::prefetch([[maybe_unused]] Raw later, [[maybe_unused]] Raw sooner) const {
#ifdef __GNUC__
  if (later.type == Raw::table) {
    const lua54::Table* table = &object<lua54::Table>(later);
    __builtin_prefetch(table);
    __builtin_prefetch(&table->metatable);
  }
  if (sooner.type != Raw::table) return;
  const lua54::Table* table = &object<lua54::Table>(sooner);
  constexpr std::size_t cache_line = 64;
  const auto* entries = reinterpret_cast<const char*>(at(table->entries));
  for (std::size_t line = 0; line < 4; ++line) __builtin_prefetch(entries + line * cache_line);
  __builtin_prefetch(at(table->array));
#endif
}

const void* HeapView::block(Raw value) const {
  if (value.type == Raw::thread) return static_cast<const std::byte*>(value.address()) - LUA_EXTRASPACE;
  // The API gives only the address of a userdata's bytes.
  if (value.type == Raw::userdata && !knows_layout()) return nullptr;
  return value.is_collectable() && !value.is_string() ? value.address() : nullptr;
}

std::uint64_t HeapView::stamp_of(const void* block) const {
  return block == nullptr ? 0 : stamps_ != nullptr ? stamps_->of(block) : Heap::stamp_of(at(block));
}

const Prototype* HeapView::prototype_of(Raw closure) const {
  return object<lua54::Closure>(closure).function;
}

std::string_view HeapView::source_of(Raw closure) const {
  return lua54::text_of(at(at(prototype_of(closure))->source));
}

CellId HeapView::cell_of(Raw closure, int number) const {
  return (&object<lua54::Closure>(closure).first_cell)[number - 1];
}

Raw HeapView::value_in(CellId cell) const {
  return raw_of(*at(at(static_cast<const lua54::Cell*>(cell))->value));
}

bool HeapView::is_open(CellId cell) const {
  const auto* original = static_cast<const lua54::Cell*>(cell);
  return static_cast<const void*>(at(original)->value) != &original->next_open;
}

bool HeapView::is_on_stack_of(CellId cell, Raw thread) const {
  if (thread.type == Raw::nil) return false;
  const lua54::TaggedValue* value = at(static_cast<const lua54::Cell*>(cell))->value;
  return value >= object<lua54::Thread>(thread).stack && value < object<lua54::Thread>(thread).stack_end;
}

Raw HeapView::metatable_of_userdata(Raw userdata) const {
  const lua54::Table* metatable = object<lua54::Userdata>(userdata).metatable;
  return {reinterpret_cast<std::uintptr_t>(metatable), metatable == nullptr ? Raw::nil : Raw::table};
}

void HeapView::read_user_values(Raw userdata, std::vector<Raw>& values) const {
  const auto& header = object<lua54::Userdata>(userdata);
  values.clear();
  for (int i = 0; i < header.user_value_count; ++i)
    values.push_back(raw_of(lua54::user_values_of(header)[i]));
}

lua_CFunction HeapView::function_of(Raw c_closure) const {
  return object<lua54::NativeClosure>(c_closure).function;
}

void HeapView::read_upvalues(Raw c_closure, std::vector<Raw>& values) const {
  const auto& closure = object<lua54::NativeClosure>(c_closure);
  values.clear();
  for (int i = 0; i < closure.upvalue_count; ++i) values.push_back(raw_of((&closure.first_upvalue)[i]));
}

Raw HeapView::slot(Raw thread, int slot) const {
  return raw_of(at(object<lua54::Thread>(thread).stack)[slot]);
}

void HeapView::read_thread(Raw thread, ThreadView& view) const {
  const auto& source = object<lua54::Thread>(thread);
  const auto slot_of = [&](const lua54::TaggedValue* value) {
    return static_cast<int>(value - source.stack);
  };
  const lua54::Frame* innermost = at(source.frame);
  view.is_main = at(source.global)->main_thread == thread.address();
  view.status = source.status;
  view.top = source.top - 1 == innermost->function ? 0 : slot_of(source.top - 1);
  view.frames.clear();
  view.closes.clear();
  view.open_cells.clear();
  if (view.is_main) return;
  // A protected call's handler is kept by the next one in, or else by the thread.
  const lua54::Frame* protecting = nullptr;
  std::size_t protecting_place = 0;
  const auto note_handler = [&](std::ptrdiff_t offset) {
    const auto slot = static_cast<int>(offset / std::ptrdiff_t{sizeof(lua54::TaggedValue)});
    view.frames[protecting_place].handler = offset == 0 ? 0 : slot - slot_of(protecting->function);
  };
  for (const lua54::Frame* frame = &source.base_frame; frame != innermost;) {
    frame = at(frame->next);
    FrameView own;
    own.function = slot(thread, slot_of(frame->function));
    own.first_register = slot_of(frame->function) + 1;
    own.results_wanted = frame->results;
    int first_slot = slot_of(frame->function);
    if ((frame->status & lua54::is_c) != 0) {
      own.continuation = frame->c.continuation;
      own.context = frame->c.context;
      if ((frame->status & lua54::is_protected) != 0) {
        if (protecting != nullptr) note_handler(frame->c.outer_handler);
        protecting = frame;
        protecting_place = view.frames.size();
      }
      own.is_closing = (frame->status & lua54::is_closing) != 0;
      own.unwinds = frame->status >> lua54::recovery_shift & 7;
    } else {
      const Prototype& function = *at(prototype_of(own.function));
      own.at = static_cast<int>(frame->lua.next_instruction - function.code) - 1;
      own.was_tail_called = (frame->status & lua54::was_tail_called) != 0;
      own.negates_result = (frame->status & lua54::negates_result) != 0;
      own.result_count = frame->callee_offset;
      own.vararg_count = function.is_vararg != 0 ? frame->lua.vararg_count : 0;
      own.first_vararg = first_slot - own.vararg_count;
      // A vararg function copies itself and its parameters above its other arguments.
      if (function.is_vararg != 0) first_slot = own.first_vararg - function.parameter_count - 1;
    }
    if (!view.frames.empty())
      view.frames.back().register_count = first_slot - view.frames.back().first_register;
    view.frames.push_back(own);
  }
  if (protecting != nullptr) note_handler(source.handler);
  for (const lua54::TaggedValue* value = source.to_close; value > source.stack;) {
    const std::uint16_t distance = at(value)->close_distance;
    if (distance != 0) view.closes.push_back(slot_of(value));
    value -= distance != 0 ? distance : lua54::farthest_close;
  }
  std::ranges::reverse(view.closes);
  for (const lua54::Cell* cell = source.open_cells; cell != nullptr; cell = at(cell)->next_open)
    view.open_cells.emplace_back(slot_of(at(cell)->value), cell);
}

}  // namespace moonstate::detail

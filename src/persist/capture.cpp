#include "persist/capture.hpp"

#include <algorithm>

#include "common/fail.hpp"
#include "common/hash.hpp"
#include "common/large_memory.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {
namespace {

/// Marks a permanent that has no node yet; the rest is its place among the names.
constexpr std::uint32_t permanent_mark = 1U << 31;

bool is_object(Raw value) {
  return !value.is_string() &&
         (value.is_collectable() || value.type == Raw::light_function || value.type == Raw::light_userdata);
}

}  // namespace

Capture::Capture(lua_State* L, Graph& graph, const Dialect& dialect)
    : L_(L), graph_(graph), dialect_(dialect), inspector_(L) {
  origins.first = graph.size();
}

void Capture::begin() {
  // Room that is never written costs no memory, and growing would copy.
  const auto heap = static_cast<std::size_t>(std::max(lua_gc(L_, LUA_GCCOUNT), 0)) << 10;
  const std::size_t room = std::min<std::size_t>(heap, std::size_t{1} << 30);
  graph_.reserve(graph_.size() + room / 64, graph_.value_count() + room / 16, 0);
  reserve_large(origins.objects, room / 64);
  if (dialect_.has_stamps) reserve_large(origins.stamps, room / 64);
  if (dialect_.code != nullptr && inspector_.is_direct()) dialect_.code->update(L_);
  dialect_.push_permanents(L_);
  if (lua_istable(L_, -1)) {
    for_each_entry(L_, -1, [&] {
      if (lua_type(L_, -2) != LUA_TSTRING) fail("the names of permanents must be strings");
      const Raw value = inspector_.at(-1);
      if (!is_object(value)) return;
      std::uint32_t& mark = mark_of(value);
      if (mark != 0 && permanent_names_[mark & ~permanent_mark] < text_at(L_, -2)) return;
      mark = permanent_mark | static_cast<std::uint32_t>(permanent_names_.size());
      permanent_names_.push_back(text_at(L_, -2));
    });
  }
  lua_pop(L_, 1);
}

Datum Capture::add(int index) { return datum_of(inspector_.at(index)); }

Datum Capture::add_bare(int index, const std::set<std::string, std::less<>>* skipped) {
  const Raw table = inspector_.at(index);
  if (mark_of(table) >= permanent_mark) mark_of(table) = 0;
  const NodeId id = node_of(table);
  bare_[id] = skipped;
  return Datum::of_node(id);
}

void Capture::finish() {
  drain();
  settle_weak_tables();
  // A local that no saved closure captures is a plain register, whatever dead closure still points to it.
  for (const OpenRegister& open : open_registers_) {
    const std::uint32_t mark = marks_[reinterpret_cast<std::uintptr_t>(open.cell)];
    if (mark != 0) graph_.set_slot(open.registers, open.slot, Datum::of_node(mark - 1));
  }
  origins.objects.resize(graph_.size() - origins.first);
  if (dialect_.has_stamps) origins.stamps.resize(origins.objects.size());
}

std::uint32_t& Capture::mark_of(Raw object) {
  // These can have any address.
  const bool is_light = !object.is_collectable() || object.type == Raw::userdata;
  return is_light ? light_marks_[object.bits] : marks_[object.bits];
}

Datum Capture::datum_of(Raw value) {
  switch (value.type) {
    case Raw::integer: return Datum::of_integer(static_cast<std::int64_t>(value.bits));
    case Raw::number: return Datum::of_number(std::bit_cast<double>(value.bits));
    case Raw::short_string:
    case Raw::long_string: return string_of(value);
    case Raw::truth:
    case Raw::falsehood: return Datum::of_boolean(value.type == Raw::truth);
    case Raw::nil: return {};
    default: return Datum::of_node(node_of(value));
  }
}

Datum Capture::string_of(Raw string) {
  std::uint32_t& mark = marks_[string.bits];
  if (mark == 0) {
    strings_.push_back(graph_.add_string(inspector_.text(string)));
    mark = static_cast<std::uint32_t>(strings_.size());
  }
  return strings_[mark - 1];
}

NodeId Capture::node_of(Raw object) {
  std::uint32_t& mark = mark_of(object);
  if (mark == 0) mark = add_node({object.bits, object.type}) + 1;
  if (mark >= permanent_mark) mark = add_permanent(permanent_names_[mark & ~permanent_mark]) + 1;
  return mark - 1;
}

NodeId Capture::add_node(Origin origin) {
  const NodeId id = graph_.add_node();
  if (origins.end() != id) origins.objects.resize(id - origins.first);
  origins.objects.push_back(origin);
  return id;
}

NodeId Capture::add_permanent(std::string_view name) {
  const NodeId id = add_node({});
  define(id, Tag::name, graph_.intern(name));
  return id;
}

void Capture::define(NodeId id, Tag tag, Datum value) {
  const Field field{tag, value};
  graph_.define(id, {}, {&field, 1});
}

void Capture::drain() {
  constexpr std::size_t header_lead = 16;
  constexpr std::size_t contents_lead = 8;
  for (; drained_ < origins.objects.size(); ++drained_) {
    if (drained_ + header_lead < origins.objects.size()) {
      inspector_.prefetch(origins.objects[drained_ + header_lead].raw(), false);
      inspector_.prefetch(origins.objects[drained_ + contents_lead].raw(), true);
    }
    const Origin origin = origins.objects[drained_];
    const NodeId id = origins.first + static_cast<NodeId>(drained_);
    if (dialect_.has_stamps) {
      const void* block =
          origin.upvalue == 0 && origin.raw().is_collectable() ? inspector_.block(origin.raw()) : nullptr;
      origins.stamps.push_back(block == nullptr ? 0 : Heap::stamp_of(block));
    }
    if (origin.type == Raw::table) {
      read_table(id, origin.raw());
    } else if (origin.type != Raw::nil) {
      read_other(id, origin);
    }
  }
}

void Capture::read_table(NodeId id, Raw table) {
  const auto bare = bare_.empty() || id > bare_.rbegin()->first ? bare_.end() : bare_.find(id);
  const Raw metatable = bare == bare_.end() ? inspector_.metatable(table) : Raw();
  const Weakness weakness = metatable.type == Raw::nil ? Weakness() : weakness_of(metatable);
  inspector_.read(table, raw_items_, raw_fields_);
  if (bare != bare_.end() && bare->second != nullptr) {
    std::erase_if(raw_fields_, [&](const RawField& field) {
      return field.key.is_string() && bare->second->contains(inspector_.text(field.key));
    });
  }
  if (!weakness.keys && !weakness.values) return define_table(id, datum_of(metatable));
  weak_tables_.push_back({id, weakness, datum_of(metatable), {}});
  std::vector<RawField>& entries = weak_tables_.back().entries;
  for (const Raw item : raw_items_) entries.push_back({{entries.size() + 1, Raw::integer}, item});
  entries.insert(entries.end(), raw_fields_.begin(), raw_fields_.end());
}

/// Defines a node from `raw_items_` and `raw_fields_`.
void Capture::define_table(NodeId id, Datum metatable) {
  const auto has_object_key = [](const RawField& field) { return is_object(field.key); };
  if (dialect_.has_stamps && std::ranges::any_of(raw_fields_, has_object_key)) {
    const auto age = [&](const RawField& field) -> std::uint64_t {
      if (!has_object_key(field)) return 0;
      if (const void* block = inspector_.block(field.key)) return Heap::stamp_of(block);
      const Datum name = graph_.get(Datum::of_node(node_of(field.key)), Tag::name);
      return name.is_nil() ? 0 : Hash().add(graph_.text(name)).value() | std::uint64_t{1} << 63;
    };
    std::ranges::sort(raw_fields_, {}, age);
  }
  items_.resize(raw_items_.size());
  for (std::size_t i = 0; i < raw_items_.size(); ++i) items_[i] = datum_of(raw_items_[i]);
  fields_.resize(raw_fields_.size());
  for (std::size_t i = 0; i < raw_fields_.size(); ++i)
    fields_[i] = {datum_of(raw_fields_[i].key), datum_of(raw_fields_[i].value)};
  if (!metatable.is_nil()) fields_.push_back({Tag::meta, metatable});
  graph_.define(id, items_, fields_);
}

Capture::Weakness Capture::weakness_of(Raw metatable) {
  if (const auto known = weaknesses_.find(metatable.bits); known != weaknesses_.end()) return known->second;
  inspector_.push(metatable);
  raw_field(L_, -1, "__mode");
  const std::string_view mode = text_at(L_, -1);
  const Weakness weakness{mode.find('k') != std::string_view::npos, mode.find('v') != std::string_view::npos};
  lua_pop(L_, 2);
  return weaknesses_[metatable.bits] = weakness;
}

bool Capture::is_held(Raw value) {
  return !value.is_collectable() || value.is_string() || mark_of(value) != 0;
}

/// An entry is looked at again only when what it waits for has been reached, so a chain costs its length.
void Capture::follow_weak_entries() {
  const auto offer = [&](WeakEntry weak) {
    if (weak.weakness.keys && !is_held(weak.entry.key)) {
      waiting_entries_.emplace(weak.entry.key.bits, weak);
    } else if (weak.weakness.values && !is_held(weak.entry.value)) {
      waiting_entries_.emplace(weak.entry.value.bits, weak);
    } else {
      datum_of(weak.entry.key);
      datum_of(weak.entry.value);
    }
  };
  for (std::size_t table = 0, reached = origins.objects.size();
       table < weak_tables_.size() || reached < origins.objects.size(); drain()) {
    if (table < weak_tables_.size()) {
      for (const RawField entry : weak_tables_[table].entries) offer({weak_tables_[table].weakness, entry});
      ++table;
      continue;
    }
    const std::uint64_t address = origins.objects[reached++].bits;
    for (auto found = waiting_entries_.find(address); found != waiting_entries_.end();
         found = waiting_entries_.find(address)) {
      const WeakEntry weak = found->second;
      waiting_entries_.erase(found);
      offer(weak);
    }
  }
}

/// Keeps of weak tables what a full collection would.
void Capture::settle_weak_tables() {
  follow_weak_entries();
  for (const WeakTable& table : weak_tables_) {
    raw_items_.clear();
    raw_fields_.clear();
    for (const RawField& entry : table.entries) {
      if (!is_held(entry.key) || !is_held(entry.value)) continue;
      const bool is_next_item = entry.key.type == Raw::integer && entry.key.bits == raw_items_.size() + 1;
      is_next_item ? raw_items_.push_back(entry.value) : raw_fields_.push_back(entry);
    }
    define_table(table.node, table.metatable);
  }
}

}  // namespace moonstate::detail

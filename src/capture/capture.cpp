#include "capture/capture.hpp"

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "base/large_memory.hpp"
#include "document/keys.hpp"

namespace moonstate::detail {
namespace {

bool is_past_a_hole(const RawField& field) {
  return field.key.type == Raw::integer && static_cast<std::int64_t>(field.key.bits) > 0;
}

}  // namespace

Capture::Capture(const HeapView& heap, Graph& graph, const StateTraits& traits, Digest* digest)
    : heap_(heap), graph_(graph), traits_(traits), digest_(digest) {
  origins.first = graph.size();
}

void Capture::begin(std::size_t heap_bytes, bool reads_host_tables) {
  reads_host_tables_ = reads_host_tables;
  // Room that is never written costs no memory, and growing would copy.
  const std::size_t room = std::min<std::size_t>(heap_bytes, std::size_t{1} << 30);
  graph_.reserve(graph_.size() + room / 64, graph_.value_count() + (has_digest() ? 0 : room / 16), 0);
  if (has_digest()) digest_->reserve(room / 64);
  reserve_large(origins.objects, room / 64);
  if (traits_.has_stamps) reserve_large(origins.stamps, room / 64);
  // A value with several names goes by the first.
  for (std::uint32_t place = 0; place < traits_.permanents.size(); ++place) {
    const Raw value = traits_.permanents[place].value;
    if (value.is_object() && entry_of(value) == 0) entry_of(value) = permanent_flag | place;
  }
  auto place = static_cast<std::uint32_t>(traits_.permanents.size());
  for (const HostTable& host : traits_.host_tables) entry_of(host.table) = permanent_flag | place++;
  for (place = 0; place < traits_.permanents.size(); ++place) {
    if (traits_.permanents[place].is_external)
      entry_of(traits_.permanents[place].value) = permanent_flag | place;
  }
}

Datum Capture::add_bare(Raw table, const std::set<std::string, std::less<>>* skipped, bool keeps_metatable) {
  if (entry_of(table) >= permanent_flag) entry_of(table) = 0;
  const NodeId id = node_of(table);
  bare_[id] = {skipped, keeps_metatable};
  return Datum::of_node(id);
}

Datum Capture::add_opaque(Raw table) {
  const Datum node = add_bare(table, nullptr);
  origins.opaque.insert(node.node());
  return node;
}

void Capture::finish() {
  drain();
  settle_weak_tables();
  for (const NodeId id : host_nodes_)
    graph_.set_entries(id, std::array{Field{Tag::host, graph_.intern(host_of_[id]->name)}});
  // A local that no saved closure captures is a plain register, whatever dead closure still points to it.
  for (const OpenRegister& open : open_registers_) {
    const std::uint32_t entry = entries_[reinterpret_cast<std::uintptr_t>(open.cell)];
    if (entry != 0) graph_.set_slot(open.registers, open.slot, Datum::of_node(entry - 1));
  }
  origins.objects.resize(graph_.size() - origins.first);
  if (traits_.has_stamps) origins.stamps.resize(origins.objects.size());
}

std::uint32_t& Capture::light_entry_of(Raw object) { return light_entries_[object.bits]; }

Datum Capture::datum_of_other(Raw value) {
  switch (value.type) {
    case Raw::short_string:
    case Raw::long_string: return string_of(value);
    case Raw::truth:
    case Raw::falsehood: return Datum::of_boolean(value.type == Raw::truth);
    case Raw::nil: return {};
    default: return Datum::of_node(node_of(value));
  }
}

Datum Capture::string_of(Raw string) {
  std::uint32_t& entry = entries_[string.bits];
  if (entry == 0) {
    strings_.push_back(graph_.add_string(heap_.text(string)));
    entry = static_cast<std::uint32_t>(strings_.size());
  }
  return strings_[entry - 1];
}

NodeId Capture::node_of_named(Raw object, std::uint32_t& entry) {
  const std::size_t place = entry & ~permanent_flag;
  const bool is_permanent = place < traits_.permanents.size();
  entry =
      (is_permanent ? add_permanent(traits_.permanents[place].name) : add_node({object.bits, object.type})) +
      1;
  if (!is_permanent)
    host_of_.set(host_nodes_.emplace_back(entry - 1),
                 &traits_.host_tables[place - traits_.permanents.size()]);
  return entry - 1;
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
  const bool knows_layout = heap_.knows_layout();
  for (; drained_ < origins.objects.size(); ++drained_) {
    if (knows_layout && drained_ + header_lead < origins.objects.size())
      heap_.prefetch(origins.objects[drained_ + header_lead].raw(),
                     origins.objects[drained_ + contents_lead].raw());
    const Origin origin = origins.objects[drained_];
    const NodeId id = origins.first + static_cast<NodeId>(drained_);
    if (traits_.has_stamps) {
      origins.stamps.push_back(heap_.stamp_of(origin.is_cell() ? heap_.cell_of(origin.raw(), origin.upvalue)
                                                               : heap_.block(origin.raw())));
    }
    if (origin.type == Raw::table) {
      read_table(id, origin.raw());
    } else if (origin.type != Raw::nil) {
      read_other(id, origin);
    }
  }
}

bool Capture::is_of_host(Raw value) {
  if (!value.is_object()) return true;
  const std::uint32_t entry = entry_of(value);
  return entry >= permanent_flag ||
         (entry != 0 && (host_of_[entry - 1] != nullptr || graph_.has(entry - 1, Tag::name)));
}

/// Cuts a table that has been read down to what scripts have changed. Returns the same for its metatable.
Datum Capture::keep_changes_to(const HostTable& host) {
  const auto number_items = [&] {
    std::uint64_t position = 0;
    for (const Raw item : std::exchange(raw_items_, {}))
      raw_fields_.push_back({{++position, Raw::integer}, item});
  };
  number_items();
  std::vector<RawField> present = std::move(raw_fields_);
  heap_.read(host.pristine, raw_items_, raw_fields_);
  number_items();
  const auto place_of = [](const RawField& field) { return std::pair(field.key.bits, field.key.type); };
  std::ranges::sort(present, {}, place_of);
  std::ranges::sort(raw_fields_, {}, place_of);
  std::vector<RawField> changes;
  auto old = raw_fields_.begin();
  for (const RawField& field : present) {
    for (; old != raw_fields_.end() && place_of(*old) < place_of(field); ++old)
      changes.push_back({old->key, {}});
    const bool was_there = old != raw_fields_.end() && place_of(*old) == place_of(field);
    const Raw was = was_there ? old++->value : Raw();
    const bool is_boolean = was.type == Raw::truth || was.type == Raw::falsehood;
    const bool is_same = was.type == field.value.type && (is_boolean || was.bits == field.value.bits);
    if (!is_same || !is_of_host(field.key) || !is_of_host(field.value)) changes.push_back(field);
  }
  for (; old != raw_fields_.end(); ++old) changes.push_back({old->key, {}});
  raw_fields_ = std::move(changes);
  for (RawField& field : raw_fields_) {
    if (field.value.type == Raw::nil) field.value = traits_.find_permanent(removed_entry)->value;
  }
  const Raw metatable = heap_.metatable(host.table);
  if (metatable.bits == host.metatable.bits) return {};
  return datum_of(metatable.type == Raw::nil ? traits_.find_permanent(removed_entry)->value : metatable);
}

void Capture::read_table(NodeId id, Raw table) {
  const HostTable* host = host_of_[id];
  const bool is_hosts = host != nullptr;
  if (is_hosts && (!reads_host_tables_ || traits_.is_external(host->name)))
    return void(origins.opaque.insert(id));
  const auto bare = bare_.empty() || id > bare_.rbegin()->first ? bare_.end() : bare_.find(id);
  if (bare != bare_.end() && origins.opaque.contains(id)) return;
  const Raw metatable = bare == bare_.end() || bare->second.keeps_metatable ? heap_.metatable(table) : Raw();
  const TableRules* rules = metatable.type == Raw::nil ? nullptr : &rules_of(metatable);
  const bool is_record = heap_.read(table, raw_items_, raw_fields_) && !is_hosts;
  const Weakness weakness = rules == nullptr ? Weakness() : rules->weakness;
  const Datum saved_metatable = is_hosts ? keep_changes_to(*host) : datum_of(metatable);
  // When a weak table loses an entry is not the same in each run. And merely reading `#` changes the layout
  // of a table without holes, so a checksum leaves that out.
  if (!is_record && heap_.knows_layout() && !is_hosts && !weakness.keys && !weakness.values &&
      (!has_digest() || std::ranges::any_of(raw_fields_, is_past_a_hole)) &&
      (traits_.tables_without_layout.empty() || !traits_.tables_without_layout.contains(table.bits)))
    graph_.set_layout(id, heap_.layout_of(table, raw_items_.size(), raw_fields_));
  const auto is_binders = [&](const RawField& field) {
    return field.key.type == Raw::light_userdata && traits_.binder_tables.contains(table.bits);
  };
  if (!is_record) std::erase_if(raw_fields_, is_binders);
  const auto skip = [&](const auto& keys) {
    std::erase_if(raw_fields_, [&](const RawField& field) {
      return field.key.is_string() && keys.contains(heap_.text(field.key));
    });
  };
  if (bare != bare_.end() && bare->second.skipped != nullptr) skip(*bare->second.skipped);
  if (!traits_.external_fields.empty() && traits_.external_fields.contains(table.bits))
    skip(traits_.external_fields.at(table.bits));
  if (rules != nullptr && !rules->transient.empty()) {
    skip(rules->transient);
    origins.with_transient_fields.push_back(id);
  }
  if (!weakness.keys && !weakness.values) return define_table(id, saved_metatable, is_record);
  weak_tables_.push_back({id, weakness, saved_metatable, {}});
  std::vector<RawField>& entries = weak_tables_.back().entries;
  for (const Raw item : raw_items_) entries.push_back({{entries.size() + 1, Raw::integer}, item});
  entries.insert(entries.end(), raw_fields_.begin(), raw_fields_.end());
}

void Capture::sort_by_age() {
  const auto age_of = [&](Raw key) -> std::uint64_t {
    if (!key.is_object()) return 0;
    if (const void* block = heap_.block(key)) return heap_.stamp_of(block);
    const Datum name = graph_.get(Datum::of_node(node_of(key)), Tag::name);
    return name.is_nil() ? 0 : Hash().add(graph_.text(name)).value() | std::uint64_t{1} << 63;
  };
  by_age_.clear();
  for (const RawField& field : raw_fields_) by_age_.emplace_back(age_of(field.key), field);
  std::ranges::sort(by_age_, {}, [](const auto& entry) { return entry.first; });
  std::ranges::transform(by_age_, raw_fields_.begin(), [](const auto& entry) { return entry.second; });
}

/// Records of one kind have their keys in one order, so only the first needs them read and sorted.
bool Capture::define_record(NodeId id, Datum metatable) {
  const std::size_t count = raw_fields_.size();
  if (count == 0 || count >= record_values_.size()) return false;
  std::uint64_t sum = 0;
  for (const RawField& field : raw_fields_) sum = sum * 9 + field.key.bits;
  RecordLayout& layout = layouts_[(Hash().add(sum).value() >> 16) % layouts_.size()];
  const auto address = [](const RawField& field) { return field.key.bits; };
  if (layout.has_metatable == metatable.is_nil() ||
      !std::ranges::equal(layout.keys, raw_fields_, {}, {}, address)) {
    fields_.clear();
    layout.keys.clear();
    for (const RawField& field : raw_fields_) fields_.push_back({string_of(field.key), {}});
    layout.has_metatable = !metatable.is_nil();
    if (layout.has_metatable) fields_.push_back({Tag::meta, {}});
    layout.arrival = graph_.arrival_of(fields_);
    std::ranges::transform(raw_fields_, std::back_inserter(layout.keys), address);
  }
  std::size_t place = 0;
  for (const std::uint32_t from : layout.arrival.order)
    record_values_[place++] = from == count ? metatable : datum_of(raw_fields_[from].value);
  graph_.define_shaped(id, layout.arrival.shape, std::span(record_values_).first(place));
  return true;
}

void Capture::digest_table(NodeId id, Datum metatable) {
  std::uint64_t sum = 0;
  std::uint64_t position = 0;
  for (const Raw item : raw_items_) sum += digest_entry(id, ++position, item);
  for (const auto& [key, value] : raw_fields_) sum += digest_entry(id, digest_->word_of(heap_, key), value);
  if (metatable.is_node()) digest_->add_reference(id, 0, metatable.node());
  digest_->add_scalars(id, sum);
}

/// Defines a node from `raw_items_` and `raw_fields_`.
void Capture::define_table(NodeId id, Datum metatable, bool is_record) {
  const bool has_object_keys = !is_record && std::ranges::any_of(raw_fields_, [](const RawField& field) {
    return field.key.is_object();
  });
  if (has_digest() && !has_object_keys) return digest_table(id, metatable);
  if (is_record && define_record(id, metatable)) return;
  if (traits_.has_stamps && has_object_keys) sort_by_age();
  items_.resize(raw_items_.size());
  for (std::size_t i = 0; i < raw_items_.size(); ++i) items_[i] = datum_of(raw_items_[i]);
  fields_.resize(raw_fields_.size());
  for (std::size_t i = 0; i < raw_fields_.size(); ++i)
    fields_[i] = {datum_of(raw_fields_[i].key), datum_of(raw_fields_[i].value)};
  if (!metatable.is_nil()) fields_.push_back({Tag::meta, metatable});
  graph_.define(id, items_, fields_);
}

const Capture::TableRules& Capture::rules_of(Raw metatable) {
  const auto [entry, is_new] = rules_.try_emplace(metatable.bits);
  TableRules& rules = entry->second;
  if (!is_new) return rules;
  heap_.read(metatable, raw_items_, raw_fields_);
  std::string_view mode;
  Raw transient;
  for (const auto [key, value] : raw_fields_) {
    const std::string_view name = key.is_string() ? heap_.text(key) : "";
    if (name == "__mode" && value.is_string()) mode = heap_.text(value);
    if (name == transient_key && value.type == Raw::table) transient = value;
  }
  rules.weakness = {mode.find('k') != std::string_view::npos, mode.find('v') != std::string_view::npos};
  if (transient.type == Raw::nil || !traits_.has_transient_fields) return rules;
  heap_.read(transient, raw_items_, raw_fields_);
  for (const auto [key, value] : raw_fields_) {
    if (key.is_string() && value.type != Raw::falsehood) rules.transient.insert(heap_.text(key));
  }
  return rules;
}

bool Capture::is_held(Raw value) {
  return !value.is_collectable() || value.is_string() || entry_of(value) != 0;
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
      if (is_next_item) {
        raw_items_.push_back(entry.value);
      } else {
        raw_fields_.push_back(entry);
      }
    }
    define_table(table.node, table.metatable);
  }
}

}  // namespace moonstate::detail

#include "json/host_json.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

#include "graph/expect.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {
namespace {

using Json = nlohmann::json;

/// nlohmann::json copies and prints recursively, so what a host is handed must be shallow.
constexpr int deepest_json = 1000;

Datum add_leaf(Graph& graph, const Json& value) {
  if (value.is_boolean()) return Datum::of_boolean(value.get<bool>());
  if (value.is_number_float()) return Datum::of_number(value.get<double>());
  if (value.is_string()) return graph.add_string(value.get_ref<const std::string&>());
  if (value.is_number_unsigned() && value.get<std::int64_t>() < 0) {
    return graph.add_record({{Tag::unsigned_integer, graph.add_string(value.dump())}});
  }
  if (value.is_number()) return Datum::of_integer(value.get<std::int64_t>());
  if (!value.is_binary()) return {};
  const Json::binary_t& bytes = value.get_binary();
  return graph.add_record(
      {{Tag::binary, graph.add_string({reinterpret_cast<const char*>(bytes.data()), bytes.size()})}});
}

Json leaf_json(const Graph& graph, Datum value) {
  switch (value.kind()) {
    case Kind::boolean: return value.boolean();
    case Kind::integer: return value.integer();
    case Kind::number: return value.number();
    case Kind::string: return graph.text(value);
    case Kind::node: break;
    default: return nullptr;
  }
  if (graph.has(value.node(), Tag::binary)) {
    const std::string_view bytes = expect_text(graph, graph.get(value, Tag::binary), "`$binary`");
    return Json::binary({bytes.begin(), bytes.end()});
  }
  if (!graph.has(value.node(), Tag::unsigned_integer)) fail("{} is not plain data", describe(graph, value));
  const std::string_view digits = expect_text(graph, graph.get(value, Tag::unsigned_integer), "`$unsigned`");
  std::uint64_t number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc())
    fail("an `$unsigned` is garbled");
  return number;
}

}  // namespace

Datum add_json(Graph& graph, const Json& value) {
  struct Pending {
    const Json* json;
    NodeId id;
    int depth;
  };
  std::vector<Pending> pending;
  const auto add = [&](const Json& json, int depth) {
    if (!json.is_structured()) return add_leaf(graph, json);
    if (depth > deepest_json) fail("the host's data nests deeper than {} levels", deepest_json);
    pending.push_back({&json, graph.add_node(), depth});
    return Datum::of_node(pending.back().id);
  };
  const Datum root = add(value, 1);
  while (!pending.empty()) {
    const Pending next = pending.back();
    pending.pop_back();
    if (next.json->is_array()) {
      std::vector<Datum> items;
      for (const Json& item : *next.json) items.push_back(add(item, next.depth + 1));
      graph.define_list(next.id, items);
    } else {
      std::vector<Field> fields;
      for (const auto& [key, member] : next.json->items())
        fields.push_back({graph.intern(key), add(member, next.depth + 1)});
      graph.define(next.id, {}, fields);
    }
  }
  return root;
}

Json to_json(const Graph& graph, Datum value) {
  struct Pending {
    Json* json;
    Datum value;
    int depth;
  };
  Json root;
  std::vector<Pending> pending = {{&root, value, 1}};
  // A shared table is copied for each reference, and a chain of them would double at each link.
  std::size_t budget = 64 * graph.value_count() + (1 << 20);
  while (!pending.empty()) {
    const Pending next = pending.back();
    pending.pop_back();
    if (!next.value.is_node() || !graph.is_table(next.value.node())) {
      *next.json = leaf_json(graph, next.value);
      continue;
    }
    const NodeId id = next.value.node();
    const auto slots = graph.slots(id);
    if (next.depth > deepest_json || slots.size() > budget)
      fail("a table that holds itself, or nests so deep, is not plain data");
    budget -= slots.size();
    const bool array = graph.shape(id) == Graph::list_shape;
    *next.json = array ? Json(Json::array_t(slots.size())) : Json::object();
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      const Datum key = graph.slot_key(id, slot);
      if (key.is_node() || key.is(Kind::tag))
        fail("a table with {} is not plain data", key.is_node() ? "an object as a key" : "a metatable");
      const std::string name = array                  ? ""
                               : key.is(Kind::string) ? std::string(graph.text(key))
                                                      : spell(graph, key);
      if (!array && next.json->contains(name)) fail("a table with two keys spelt {} is not plain data", name);
      pending.push_back({array ? &(*next.json)[slot] : &(*next.json)[name], slots[slot], next.depth + 1});
    }
  }
  return root;
}

std::string quote_for_json(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace moonstate::detail

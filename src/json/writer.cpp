#include "json/writer.hpp"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <utility>

#include "base/hash.hpp"
#include "json/placement.hpp"
#include "json/side_fields.hpp"

namespace moonstate::detail {
namespace {

/// Beyond this, tools that hold numbers as doubles round an integer.
constexpr std::int64_t largest_plain_integer = std::int64_t{1} << 53;
/// These come first, so that a menu can read them without the rest.
constexpr std::array<std::string_view, 5> header_keys = {"format", "game", "version", "tick", "info"};

bool needs_no_escape(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
}

/// Recurses by the JSON's nesting, which the placement bounds.
class Writer {
 public:
  Writer(const Graph& graph, bool indented, int nesting, TextOutput& out)
      : graph_(graph),
        traversal_(traverse(graph)),
        placement_(graph, traversal_, nesting),
        indented_(indented),
        out_(out),
        plain_shapes_(graph.shape_count(), unknown),
        first_heads_(graph.shape_count()) {}

  void write_document() {
    // For a large graph these are worth a thread.
    constexpr NodeId large = 20000;
    const auto when =
        graph_.size() >= large ? std::launch::async | std::launch::deferred : std::launch::deferred;
    auto order = std::async(when, [this] { return write_order(graph_, traversal_); });
    auto floats = std::async(when, [this] { return write_floats(graph_, traversal_); });
    const NodeId root = graph_.root.node();
    std::vector<std::size_t> slots;
    for (const std::string_view key : header_keys) {
      if (const auto slot = graph_.find_slot(root, key)) slots.push_back(*slot);
    }
    const std::size_t header_size = slots.size();
    for (std::size_t slot = 0; slot < graph_.slots(root).size(); ++slot) {
      if (std::ranges::find(slots, slot) == slots.end()) slots.push_back(slot);
    }
    open('{');
    for (const std::size_t slot : slots) {
      write_key(graph_.slot_key(root, slot));
      // A reader knows by the next key that the header has ended.
      if (header_size > 1 && header_size < slots.size() && slot == slots[header_size])
        out_.hand_on(PieceEnd::header);
      write_value(graph_.slots(root)[slot], root, slot);
    }
    write_id(root);
    write_flattened();
    write_side_fields(order.get(), any_whole_float_ ? floats.get() : "");
  }

 private:
  enum Plainness : std::uint8_t { unknown, plain, special };

  void write_flattened() {
    if (placement_.flattened().empty()) return;
    member("deep");
    open('[');
    for (const NodeId id : placement_.flattened()) {
      separate();
      write_node(id);
    }
    close(']');
  }

  void write_side_fields(const std::string& order, const std::string& floats) {
    if (!order.empty()) {
      member("order");
      put_plain(order);
    }
    if (const std::string layouts = write_layouts(graph_, traversal_); !layouts.empty()) {
      member("layouts");
      put_plain(layouts);
    }
    if (floats.empty()) return;
    member("floats");
    out_.put("[1.0,");
    put_plain(floats);
    out_.put(']');
  }

  void write_value(Datum value, NodeId parent, std::size_t slot) {
    if (value.is(Kind::integer)) return write_integer(value.integer());
    write_other(value, parent, slot);
  }

  void write_other(Datum value, NodeId parent, std::size_t slot) {
    switch (value.kind()) {
      case Kind::number: return write_float(value.number());
      case Kind::string: return write_string(graph_.text(value));
      case Kind::boolean: return out_.put(value.boolean() ? "true" : "false");
      case Kind::node: break;
      default: return out_.put("null");
    }
    if (placement_.is_tree()) return write_node(value.node());
    const Placement::Home& home = placement_.home(value.node());
    if (home.parent == parent && home.slot == slot && !home.flattened) return write_node(value.node());
    write_reference(value.node());
  }

  void write_integer(std::int64_t value) {
    if (value > largest_plain_integer || value < -largest_plain_integer)
      return write_tagged("$int", std::to_string(value));
    out_.put_number(value);
  }

  void write_float(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    if (std::isnan(value)) return write_tagged("$float", "nan:" + hex_word(bits));
    if (std::isinf(value)) return write_tagged("$float", value < 0 ? "-inf" : "inf");
    if (value == 0 && bits != 0) return write_tagged("$float", "-0");
    const std::string_view text = out_.put_number(value);
    if (value != std::trunc(value)) return;
    any_whole_float_ = true;
    if (text.find('e') == std::string_view::npos) out_.put(".0");
  }

  void write_string(std::string_view text) {
    if (out_.put_if_plain(text)) return;
    if (simdjson::validate_utf8(text)) return out_.put_quoted(text);
    write_bytes(text);
  }

  void write_bytes(std::string_view text) {
    out_.put(R"({"$bytes":")");
    out_.put_hex(text);
    out_.put("\"}");
  }

  void write_tagged(std::string_view tag, std::string_view text) {
    out_.put('{');
    put_plain(tag);
    out_.put(':');
    put_plain(text);
    out_.put('}');
  }

  void write_reference(NodeId target) {
    std::vector<NodeId> below_anchor;
    for (; placement_.home(target).id == 0; target = placement_.home(target).parent)
      below_anchor.push_back(target);
    out_.put(R"({"$ref":)");
    out_.put_number(placement_.home(target).id);
    for (auto at = below_anchor.rbegin(); at != below_anchor.rend(); ++at) {
      out_.put(at == below_anchor.rbegin() ? R"(,"$at":[)" : ",");
      const Placement::Home& home = placement_.home(*at);
      const std::size_t count = graph_.items(home.parent).size();
      if (home.slot < count) {
        auto [array, fresh] = array_hashes_.try_emplace(*at);
        if (fresh) array->second = array_hash(graph_, Datum::of_node(*at));
        out_.put(fmt::format(R"([{},{},"{}"])", home.slot, count, array->second));
      } else {
        out_.put_quoted(graph_.text(graph_.slot_key(home.parent, home.slot)));
      }
    }
    out_.put(below_anchor.empty() ? "}" : "]}");
  }

  std::string_view name_of(Datum key) const {
    return key.is(Kind::tag) ? tag_names.at(key.bits()) : graph_.text(key);
  }

  /// Makes what comes before each value of a record of that shape, such as `,"x":` and `,"y":`, after `{"x":`
  /// for the first. It does so the second time that it is asked, unless the keys need care.
  bool has_heads(ShapeId shape) {
    constexpr std::uint32_t seen = 1;
    constexpr std::uint32_t unfit = 2;
    std::uint32_t& first = first_heads_[shape];
    if (first > seen) return first != unfit;
    if (std::exchange(first, seen) != seen) return false;
    const auto keys = graph_.shape_keys(shape);
    const auto is_long = [&](Datum key) {
      return name_of(key).size() + 4 > TextOutput::ShortText().letters.size();
    };
    first = unfit;
    if (indented_ || keys.empty() || !has_plain_keys(shape) || std::ranges::any_of(keys, is_long))
      return false;
    heads_.resize(std::max<std::size_t>(heads_.size(), unfit + 1));
    first = static_cast<std::uint32_t>(heads_.size());
    const auto add_head = [&](char start, Datum key) {
      TextOutput::ShortText& head = heads_.emplace_back();
      const char* end = fmt::format_to(head.letters.data(), "{}\"{}\":", start, name_of(key));
      head.size = static_cast<std::uint8_t>(end - head.letters.data());
    };
    add_head('{', keys[0]);
    for (const Datum key : keys) add_head(',', key);
    return true;
  }

  void write_node(NodeId id) {
    const std::uint32_t own_id = id_of(id);
    if (own_id == 0 && is_array(graph_, id)) return write_items(id);
    if (!graph_.items(id).empty() || !has_heads(graph_.shape(id))) return write_object(id);
    const std::size_t first = first_heads_[graph_.shape(id)];
    const auto slots = graph_.slots(id);
    if (own_id != 0) {
      out_.put(R"({"$id":)");
      out_.put_number(own_id);
    }
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      out_.put(heads_[first + slot + (slot == 0 && own_id == 0 ? 0 : 1)]);
      write_value(slots[slot], id, slot);
    }
    out_.put('}');
    first_ = false;
  }

  void write_object(NodeId id) {
    open('{');
    write_id(id);
    const auto keys = graph_.keys(id);
    const auto slots = graph_.slots(id);
    const std::size_t items = slots.size() - keys.size();
    const bool plain_keys = has_plain_keys(graph_.shape(id));
    bool any_pair = false;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (plain_keys) {
        member(name_of(keys[i]));
      } else if (keys[i] == Tag::binary && slots[items + i].is(Kind::string)) {
        // Binary data that happens to be UTF-8 is mostly control characters, at six bytes each.
        write_key(keys[i]);
        write_bytes(graph_.text(slots[items + i]));
        continue;
      } else if (is_member_name(graph_, keys[i])) {
        write_key(keys[i]);
      } else {
        any_pair = true;
        continue;
      }
      write_value(slots[items + i], id, items + i);
    }
    if (items != 0 || is_array(graph_, id)) {
      member("$items");
      write_items(id);
    }
    if (any_pair) write_pairs(id);
    if (const TableLayout* layout = graph_.layout(id); layout != nullptr && graph_.has_holes(id)) {
      member("$layout");
      put_plain(write_layout(*layout));
    }
    close('}');
  }

  void write_id(NodeId id) {
    if (id_of(id) == 0) return;
    member("$id");
    out_.put_number(id_of(id));
  }

  void write_items(NodeId id) {
    const auto items = graph_.items(id);
    open('[');
    for (std::size_t slot = 0; slot < items.size(); ++slot) {
      separate();
      write_value(items[slot], id, slot);
    }
    close(']');
  }

  void write_pairs(NodeId id) {
    const auto slots = graph_.slots(id);
    member("$pairs");
    open('[');
    for (std::size_t slot = graph_.items(id).size(); slot < slots.size(); ++slot) {
      const Datum key = graph_.slot_key(id, slot);
      if (is_member_name(graph_, key)) continue;
      separate();
      out_.put('[');
      write_value(key, id, slots.size() + slot);
      out_.put(',');
      write_value(slots[slot], id, slot);
      out_.put(']');
    }
    close(']');
  }

  void write_key(Datum key) {
    if (key.is(Kind::tag)) return member(tag_names.at(key.bits()));
    const std::string_view text = graph_.text(key);
    separate();
    out_.put_quoted(text.starts_with('$') ? "$" + std::string(text) : std::string(text));
    out_.put(indented_ ? ": " : ":");
  }

  bool has_plain_keys(ShapeId shape) {
    if (plain_shapes_[shape] == unknown) {
      const bool all = std::ranges::all_of(graph_.shape_keys(shape), [&](Datum key) {
        if (key.is(Kind::tag)) return key != Tag::binary;
        return key.is(Kind::string) && needs_no_escape(graph_.text(key)) &&
               !graph_.text(key).starts_with('$');
      });
      plain_shapes_[shape] = all ? plain : special;
    }
    return plain_shapes_[shape] == plain;
  }

  std::uint32_t id_of(NodeId id) const { return placement_.is_tree() ? 0 : placement_.home(id).id; }

  void put_plain(std::string_view text) {
    out_.put('"');
    out_.put(text);
    out_.put('"');
  }
  void member(std::string_view name) {
    separate();
    put_plain(name);
    out_.put(':');
    if (indented_) out_.put(' ');
  }
  void open(char bracket) {
    out_.put(bracket);
    ++depth_;
    first_ = true;
  }
  void separate() {
    if (!first_) out_.put(',');
    first_ = false;
    if (indented_) new_line();
  }
  void close(char bracket) {
    --depth_;
    if (indented_ && !first_) new_line();
    first_ = false;
    out_.put(bracket);
  }
  void new_line() {
    out_.put('\n');
    for (int level = 0; level < depth_; ++level) out_.put("  ");
  }

  const Graph& graph_;
  const Traversal traversal_;
  const Placement placement_;
  const bool indented_;
  TextOutput& out_;
  std::vector<Plainness> plain_shapes_;
  /// By shape, into `heads_`.
  std::vector<std::uint32_t> first_heads_;
  std::vector<TextOutput::ShortText> heads_;
  std::unordered_map<NodeId, std::string> array_hashes_;
  int depth_ = 0;
  bool first_ = true;
  bool any_whole_float_ = false;
};

}  // namespace

void write_members(const Graph& graph, bool indented, int nesting, TextOutput& out) {
  Writer(graph, indented, nesting, out).write_document();
}

}  // namespace moonstate::detail

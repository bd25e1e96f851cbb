#include "json/reader.hpp"

#include <simdjson.h>

#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/hex.hpp"
#include "graph/expect.hpp"
#include "graph/path.hpp"
#include "json/references.hpp"
#include "json/side_fields.hpp"

namespace moonstate::detail {
namespace {

namespace ondemand = simdjson::ondemand;
static_assert(json_padding >= simdjson::SIMDJSON_PADDING);

constexpr Field no_field;

/// Whether all of `text` is a number in that base.
template <typename Integer>
bool parse_whole(std::string_view text, Integer& value, int base) {
  const auto read = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return read.ec == std::errc() && read.ptr == text.data() + text.size();
}

/// Recurses by the JSON's nesting, which the limit bounds. Values wait on two stacks until their node ends.
class Reader {
 public:
  Reader(std::string_view text, int nesting, AnnexGraphs* annexes)
      : annexes_(annexes), text_(text), nesting_(nesting) {
    graph_.reserve(text.size() / 16, text.size() / 2, text.size() / 2);
  }

  Graph read_document() {
    {
      ondemand::parser parser;
      check(parser.allocate(text_.size(), static_cast<std::size_t>(nesting_) + 4));
      check(parser.iterate(text_.data(), text_.size(), text_.size() + json_padding).get(document_));
      ondemand::object object;
      if (document_.get_object().get(object) != simdjson::SUCCESS)
        fail(Code::damaged, "not a save, or cut short: it is no whole JSON object");
      started_ = true;
      graph_.root = read_object(object, 1);
      if (document_.current_location().error() != simdjson::OUT_OF_BOUNDS)
        invalid("text follows the document");
    }
    if (!has_format_ || !graph_.root.is_node()) fail(Code::damaged, "not a save: it has no `format`");
    references_.resolve(graph_);
    read_side_fields();
    return std::move(graph_);
  }

 private:
  /// What an object's `$` members have said, beyond its tags.
  struct Members {
    std::optional<std::int64_t> id;
    std::optional<std::int64_t> reference;
    Datum steps;
    Datum scalar;
    Datum layout;
    bool has_items = false;
  };

  void read_annexes(const std::string& member, ondemand::array list) {
    for (auto entry : list) {
      const std::string_view text =
          take(take_member(entry.get_object(), member, "a list of documents").raw_json());
      if (annexes_ == nullptr) continue;
      // The rest of the document is its padding.
      (*annexes_)[member].push_back(
          about(fmt::format("`{}`", member), [&] { return read_json(text, nesting_, nullptr); }));
    }
  }

  void read_side_fields() {
    const auto floats = expect_list(graph_, floats_, "`floats`");
    const bool rewritten = floats.size() == 2 && !floats[0].is(Kind::number);
    if (order_.is_nil() && listed_layouts_.is_nil() && !rewritten) return;
    const Traversal traversal = traverse(graph_);
    if (rewritten) repair_floats(graph_, traversal, expect_text(graph_, floats[1], "`floats`"));
    if (!graph_.get(graph_.root, "format").is(Kind::integer)) fail_invalid("`floats` is garbled");
    if (!order_.is_nil()) read_order(graph_, traversal, expect_text(graph_, order_, "`order`"));
    if (!listed_layouts_.is_nil())
      layouts_.read_all(traversal, expect_text(graph_, listed_layouts_, "`layouts`"));
  }

  /// Inlined, with what it calls for a number: copying simdjson's iterators through memory stalls the
  /// processor.
  [[gnu::always_inline]] Datum read_value(ondemand::value value, int depth) {
    switch (take(value.type())) {
      case ondemand::json_type::number: {
        std::int64_t integer = 0;
        return value.get_int64().get(integer) == simdjson::SUCCESS ? Datum::of_integer(integer)
                                                                   : read_float(value);
      }
      case ondemand::json_type::string: return graph_.add_string(take(value.get_string()));
      case ondemand::json_type::object: return read_object(take(value.get_object()), depth + 1);
      case ondemand::json_type::array: return read_array(value, depth);
      case ondemand::json_type::boolean: return Datum::of_boolean(take(value.get_bool()));
      default:
        if (!value.raw_json_token().starts_with("null")) invalid("a value is misspelt");
        return {};
    }
  }

  [[gnu::always_inline]] Datum read_float(ondemand::value& value) {
    double number = 0;
    if (value.get_double().get(number) != simdjson::SUCCESS) invalid("a number is misspelt or out of range");
    return Datum::of_number(number);
  }

  /// The value of one of the format's own members. Any other type is an error that names the member.
  template <typename T>
  T take_member(simdjson::simdjson_result<T> result, std::string_view name, std::string_view type) {
    if (result.error() == simdjson::INCORRECT_TYPE || result.error() == simdjson::NUMBER_ERROR)
      invalid(fmt::format("`{}` must be {}", name, type));
    return take(std::move(result));
  }

  ondemand::value as_array(ondemand::value value, std::string_view name) {
    if (take(value.type()) != ondemand::json_type::array) invalid(fmt::format("`{}` must be an array", name));
    return value;
  }

  Datum read_scalar(std::string_view tag, std::string_view text) {
    std::int64_t integer = 0;
    std::uint64_t bits = 0;
    if (tag == "$int" && parse_whole(text, integer, 10)) return Datum::of_integer(integer);
    if (tag == "$float") {
      if (text == "inf" || text == "-inf") return Datum::of_number(text == "inf" ? HUGE_VAL : -HUGE_VAL);
      if (text == "-0") return Datum::of_number(-0.0);
      if (text.starts_with("nan:") && parse_whole(text.substr(4), bits, 16))
        return Datum::of_number(std::bit_cast<double>(bits));
    }
    const std::optional<std::string> bytes = tag == "$bytes" ? from_hex(text) : std::nullopt;
    if (!bytes) invalid(fmt::format("a `{}` is garbled", tag));
    return graph_.add_string(bytes.value());
  }

  Datum read_array(ondemand::value value, int depth) {
    const std::size_t first = items_.size();
    read_items(value, depth);
    const Datum list = graph_.add_list(std::span(items_).subspan(first));
    items_.resize(first);
    return list;
  }

  void read_items(ondemand::value value, int depth) {
    check_depth(depth + 1);
    for (auto item : take(value.get_array())) {
      check(item.error());
      const Datum read = read_value(item.value_unsafe(), depth + 1);
      items_.push_back(read);
    }
  }

  void read_pairs(ondemand::value value, int depth) {
    for (auto entry : take(value.get_array())) {
      const std::size_t first = items_.size();
      ondemand::value pair = take(entry);
      if (take(pair.type()) == ondemand::json_type::array) read_items(pair, depth + 1);
      const Datum key = items_.size() == first + 2 ? items_[first] : Datum();
      if (key.is_nil() || (key.is(Kind::number) && std::isnan(key.number())))
        invalid("`$pairs` must hold [key, value] pairs");
      add_field(key, items_.back());
      items_.resize(first);
    }
  }

  Datum read_object(ondemand::object object, int depth) {
    check_depth(depth);
    const std::size_t first_item = items_.size();
    const std::size_t first_field = fields_.size();
    Members members;
    Datum previous;
    for (auto entry : object) {
      check(entry.error());
      ondemand::field& field = entry.value_unsafe();
      const char* raw = field.key().raw();
      // Records repeat their keys in one order, so the last key tells the next.
      Datum& guess =
          following_keys_[(previous.offset() + static_cast<unsigned char>(*raw)) % following_keys_.size()];
      if (depth != 1 && is_spelt(guess, raw)) {
        previous = guess;
      } else {
        const std::string_view name = read_name(field);
        if (depth == 1 && read_document_member(name, field.value())) continue;
        if (name.starts_with('$') && !name.starts_with("$$")) {
          read_tag(name, field.value(), depth, members);
          continue;
        }
        previous = intern(name.substr(name.starts_with('$') ? 1 : 0));
        if (name.data() == raw && !name.starts_with('$')) guess = previous;
      }
      add_field(previous, read_value(field.value(), depth));
    }
    const Datum node =
        finish(members, std::span(items_).subspan(first_item), std::span(fields_).subspan(first_field));
    items_.resize(first_item);
    fields_.resize(first_field);
    return node;
  }

  /// Member by member, since a whole Field would be copied through memory.
  void add_field(Datum key, Datum value) {
    fields_.push_back(no_field);
    fields_.back().key = key;
    fields_.back().value = value;
  }
  Datum finish(const Members& members, std::span<const Datum> items, std::span<const Field> fields) {
    if (!members.scalar.is_nil() || members.reference) {
      if (members.id || members.has_items || !fields.empty())
        invalid("a `$ref`, `$int`, `$float` or `$bytes` must stand alone");
      if (!members.reference) return members.scalar;
    }
    const NodeId id = graph_.add_node();
    if (members.reference) references_.add(id, *members.reference, members.steps);
    if (members.id) references_.declare(*members.id, id);
    const ShapeId known_shapes = graph_.shape_count();
    if (members.has_items && fields.empty()) {
      graph_.define_list(id, items);
    } else {
      graph_.define(id, items, fields);
    }
    for (const Field& field : items.empty() ? fields.first(0) : fields) {
      const Datum key = field.key;
      const double place = key.is(Kind::integer)  ? static_cast<double>(key.integer())
                           : key.is(Kind::number) ? key.number()
                                                  : 0;
      if (place >= 1 && place <= static_cast<double>(items.size()) && place == std::floor(place))
        fail_for_twin(key);
    }
    if (!members.layout.is_nil()) layouts_.read_one(id, graph_.text(members.layout));
    if (graph_.shape(id) >= known_shapes) {
      const auto keys = graph_.keys(id);
      const auto twice = std::ranges::adjacent_find(
          keys, [&](Datum a, Datum b) { return same_scalar(graph_, a, graph_, b); });
      if (twice != keys.end()) fail_for_twin(*twice);
      check_one_kind(keys);
    }
    return Datum::of_node(id);
  }

  void check_one_kind(std::span<const Datum> keys) {
    std::string_view kind;
    for (const Datum key : keys) {
      if (!key.is(Kind::tag)) break;
      if (key != Tag::cell && std::ranges::count(naming_tags, key.tag()) == 0) continue;
      const std::string_view name = tag_names.at(key.bits());
      if (!kind.empty()) invalid(fmt::format("one object cannot be both a `{}` and a `{}`", kind, name));
      kind = name;
    }
  }

  [[noreturn]] void fail_for_twin(Datum key) {
    invalid(fmt::format("the key {} stands twice in one object", step_for_key(graph_, key)));
  }

  void read_tag(std::string_view name, ondemand::value value, int depth, Members& members) {
    if (name == "$id") {
      members.id = take_member(value.get_int64(), name, "an integer");
    } else if (depth == 1) {
      invalid(fmt::format("{} cannot be a member of the document", spell_string(name)));
    } else if (name == "$ref") {
      members.reference = take_member(value.get_int64(), name, "an integer");
    } else if (name == "$at") {
      members.steps = read_array(as_array(value, name), depth);
    } else if (name == "$items") {
      members.has_items = true;
      read_items(as_array(value, name), depth);
    } else if (name == "$layout") {
      members.layout = graph_.add_string(take_member(value.get_string(), "$layout", "a string"));
    } else if (name == "$pairs") {
      read_pairs(as_array(value, name), depth);
    } else if (name == "$int" || name == "$float" || name == "$bytes") {
      // The name may lie in the parser's buffer, which the next string overwrites.
      const std::string tag(name);
      members.scalar = read_scalar(tag, take_member(value.get_string(), tag, "a string"));
    } else {
      const auto known = std::ranges::find(tag_names, name);
      if (known == tag_names.end())
        invalid(fmt::format("{} is no tag; a key that starts with $ is written with $$", spell_string(name)));
      const auto tag = static_cast<Tag>(known - tag_names.begin());
      const Datum content = read_value(value, depth);
      if (!content.is(Kind::string) && std::ranges::count(naming_tags, tag) != 0)
        invalid(fmt::format("`{}` must be a string", *known));
      add_field(tag, content);
    }
  }

  /// Whether the member belongs to the format and not to the graph.
  bool read_document_member(std::string_view name, ondemand::value value) {
    if (name == "format") {
      const std::int64_t format = take_member(value.get_int64(), name, "an integer");
      if (format > format_version) throw NewerFormat(format);
      if (format < value_format)
        fail(Code::damaged, "the save is in format {}, but this moonstate reads format {}", format,
             format_version);
      has_format_ = true;
      add_field(graph_.intern(name), Datum::of_integer(format));
    } else if (std::ranges::count(annex_members, name) != 0) {
      read_annexes(std::string(name), as_array(value, name));
    } else if (name == "deep") {
      read_array(as_array(value, name), 1);
    } else if (name == "order" || name == "floats" || name == "layouts") {
      (name == "order" ? order_ : name == "floats" ? floats_ : listed_layouts_) = read_value(value, 1);
    } else {
      return false;
    }
    return true;
  }

  /// `key` has no quote in it, so the comparison stops within the raw key.
  bool is_spelt(Datum key, const char* raw) const {
    for (const char letter : graph_.text(key)) {
      if (*raw++ != letter) return false;
    }
    return *raw == '"' && !key.is_nil();
  }

  /// Most keys have no escape, and can be read where they stand.
  [[gnu::always_inline]] std::string_view read_name(ondemand::field& field) {
    const char* start = field.key().raw();
    const char* end = start;
    while (*end != '"' && *end != '\\') ++end;
    return *end == '"' ? std::string_view(start, end) : take(field.unescaped_key());
  }

  Datum intern(std::string_view key) {
    std::size_t hash = key.size();
    for (const char byte : key) hash = hash * 31 + static_cast<unsigned char>(byte);
    Datum& recent = recent_keys_.at(hash % recent_keys_.size());
    if (recent.is_nil() || graph_.text(recent) != key) recent = graph_.intern(key);
    return recent;
  }

  template <typename T>
  [[gnu::always_inline]] T take(simdjson::simdjson_result<T> result) {
    T value;
    check(std::move(result).get(value));
    return value;
  }

  void check(simdjson::error_code error) {
    if (error != simdjson::SUCCESS) fail_for(error);
  }

  [[noreturn]] void fail_for(simdjson::error_code error) {
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    invalid(simdjson::error_message(error));
  }

  void check_depth(int depth) {
    if (depth > nesting_) invalid(fmt::format("it nests deeper than the limit of {} levels", nesting_));
  }

  [[noreturn]] void invalid(std::string_view cause) {
    const char* at = nullptr;
    if (!started_ || document_.current_location().get(at) != simdjson::SUCCESS) fail_invalid("{}", cause);
    fail(Code::damaged, "the save is invalid at line {}, byte {}: {}", std::count(text_.data(), at, '\n') + 1,
         at - text_.data(), cause);
  }

  AnnexGraphs* annexes_;
  std::string_view text_;
  int nesting_;
  ondemand::document document_;
  bool started_ = false;
  bool has_format_ = false;
  Graph graph_;
  RefTable references_;
  std::vector<Datum> items_;
  std::vector<Field> fields_;
  std::array<Datum, 1024> recent_keys_;
  std::array<Datum, 1024> following_keys_;
  Datum order_;
  Datum floats_;
  Datum listed_layouts_;
  LayoutReader layouts_{graph_};
};

}  // namespace

NewerFormat::NewerFormat(std::int64_t its_format)
    : Error(fmt::format(
                "the save is in format {}, but this moonstate reads format {}: a newer release wrote it",
                its_format, format_version),
            Code::newer_version),
      format(its_format) {}

Graph read_json(std::string_view padded_text, int nesting, AnnexGraphs* annexes) {
  return Reader(padded_text, nesting, annexes).read_document();
}

}  // namespace moonstate::detail

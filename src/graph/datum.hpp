#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace moonstate::detail {

using NodeId = std::uint32_t;
inline constexpr NodeId no_node = ~NodeId{0};

/// Keys that say what JSON cannot; docs/format.md defines each. A node's tags sort in this order.
enum class Tag : std::uint8_t {
  boot,
  name,
  fn,
  code,
  nth,
  native,
  type,
  data,
  cell,
  thread,
  frames,
  error,
  close,
  binary,
  unsigned_integer,
  meta,
  length,
  cleared,
  changes,
  tasks,
  functions,
  missing,
  host,
  index,
  opaque,
  refused,  // Why a value cannot be saved. It never reaches a file.
};

inline constexpr std::array<std::string_view, 25> tag_names = {
    "$boot",    "$name",   "$fn",        "$code",    "$nth",    "$native",   "$type",  "$data",   "$cell",
    "$thread",  "$frames", "$error",     "$close",   "$binary", "$unsigned", "$meta",  "$length", "$cleared",
    "$changes", "$tasks",  "$functions", "$missing", "$host",   "$index",    "$opaque"};

/// The tags that say what a node is, where it is no table. Each holds a string. A node has at most one, and a
/// cell none: a restore relies on that to know the type of what it has made.
inline constexpr std::array naming_tags = {Tag::name, Tag::fn, Tag::native, Tag::type, Tag::thread};

/// In the order in which keys sort, but that integers and floats sort together.
enum class Kind : std::uint8_t { nil, tag, integer, number, string, boolean, node };

// Packed: a large snapshot is mostly these, and padding would nearly double it.
#pragma pack(push, 1)
/// One value of a Graph. A string is a span of that graph's text.
class Datum {
 public:
  Datum() = default;
  Datum(Tag tag) : Datum(Kind::tag, static_cast<std::uint64_t>(tag)) {}  // NOLINT(*-explicit-*)

  static Datum of_boolean(bool value) { return {Kind::boolean, value ? 1U : 0U}; }
  static Datum of_integer(std::int64_t value) { return {Kind::integer, static_cast<std::uint64_t>(value)}; }
  static Datum of_number(double value) { return {Kind::number, std::bit_cast<std::uint64_t>(value)}; }
  static Datum of_node(NodeId id) { return {Kind::node, id}; }
  static Datum of_span(std::uint64_t offset, std::uint64_t size) {
    return {Kind::string, offset << 32 | size};
  }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_nil() const { return kind_ == Kind::nil; }
  bool is_node() const { return kind_ == Kind::node; }

  std::uint64_t bits() const { return bits_; }
  bool boolean() const { return bits_ != 0; }
  std::int64_t integer() const { return static_cast<std::int64_t>(bits_); }
  double number() const { return std::bit_cast<double>(bits()); }
  NodeId node() const { return static_cast<NodeId>(bits_); }
  Tag tag() const { return static_cast<Tag>(bits_); }
  std::uint32_t offset() const { return static_cast<std::uint32_t>(bits_ >> 32); }
  std::uint32_t size() const { return static_cast<std::uint32_t>(bits_); }

  /// Identity, not equality: equal strings may be different spans.
  friend bool operator==(Datum a, Datum b) { return a.bits_ == b.bits_ && a.kind_ == b.kind_; }

 private:
  Datum(Kind kind, std::uint64_t bits) : bits_(bits), kind_(kind) {}

  std::uint64_t bits_ = 0;
  Kind kind_ = Kind::nil;
};
#pragma pack(pop)

struct Field {
  Datum key;
  Datum value;
};

}  // namespace moonstate::detail

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <moonstate/limits.hpp>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace moonstate {

namespace detail {
class Document;
class Graph;
}  // namespace detail

/// The state of a game, or one Lua value, at one moment. It is immutable and tied to no lua_State: copies are
/// cheap, and any thread may use it. Equal states give equal JSON, and under one version of zstd equal bytes.
class Snapshot {
 public:
  /// Reads compressed bytes or JSON text, by content. Throws Error unless they are whole and well formed.
  static Snapshot from_bytes(std::string_view bytes, const Limits& limits = {});
  static Snapshot read(const std::filesystem::path& file, const Limits& limits = {});

  /// The JSON document, compressed with zstd.
  std::string to_bytes(const Limits& limits = {}) const;
  /// The same document as indented text.
  std::string to_text(const Limits& limits = {}) const;
  /// Replaces the file whole or not at all, even if the power fails. A name ending in `.json` gets text.
  void write(const std::filesystem::path& file, const Limits& limits = {}) const;

  /// The game's name and version, and the tick. Empty and 0 for the snapshot of a lone value.
  std::string game() const;
  std::int64_t version() const;
  std::int64_t tick() const;
  /// What was given for a save menu; null if nothing was.
  nlohmann::json info() const;

  // For moonstate's own use.
  explicit Snapshot(detail::Document document);
  const detail::Document& document() const;
  /// As `show` and `diff` see it.
  const detail::Graph& view() const;

 private:
  struct Contents;
  std::shared_ptr<Contents> contents_;
};

}  // namespace moonstate

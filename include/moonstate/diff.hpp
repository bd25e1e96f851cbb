#pragma once

#include <cstddef>
#include <iosfwd>
#include <moonstate/snapshot.hpp>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Comparing and inspecting snapshots. Every call works on the snapshots alone, from any thread, and ends on
// cycles and on chains of any depth.
//
// A path reads as Lua does, after the state's name: `town.party[1].hp`. What Lua has no syntax for stands in
// angle brackets: `town.hero.<metatable>`, `<tick>`. A lone value is `value`. Paths and values come back as
// valid UTF-8 with control characters escaped, and a very long path is shortened.
namespace moonstate {

struct DiffOptions {
  /// Paths to pass over, with all that lies below them. `*` and `[*]` stand for any one step, and `**` for
  /// any number: `main.list[*].hp`, `**.timer`. `tick` also matches `<tick>`.
  std::vector<std::string> ignore;
  /// Two floats that are at most this far apart count as equal. An integer never equals a float.
  double tolerance = 0;
};

struct Change {
  enum class Kind { changed, added, removed, moved };

  Kind kind = Kind::changed;
  /// Array positions are those of the new snapshot, but for that of an item that was removed.
  std::string path;
  /// The two values in a few words, for people; empty on the side that has none. For an item that moved
  /// within its array, the two positions.
  std::string before;
  std::string after;

  friend bool operator==(const Change&, const Change&) = default;
};

/// The changes that lead from one snapshot to the other; a table with several references reports each once.
///
/// With default options the result is empty only if the two hold the same values, bit for bit, with the same
/// sharing. What is passed over is the order in which objects were created, and the fingerprints of code.
/// Arrays are aligned by `id` or `name` where records have one, and otherwise by content.
/// Throws Error for a malformed pattern, or a tolerance that is negative or no number.
std::vector<Change> diff(const Snapshot& before, const Snapshot& after, const DiffOptions& options = {});

/// For two snapshots that hold the same values: a line on why they may play differently all the same, or else
/// nothing. `pairs` goes by the order in which objects were created, and `#` of a list with holes by its
/// storage.
std::string order_note(const Snapshot& before, const Snapshot& after);

struct RenderOptions {
  enum class Format { text, json, markdown };

  Format format = Format::text;
  /// Terminal colours, for text.
  bool color = false;
  /// Text and markdown list this many changes and count the rest; 0 lists all. JSON is never cut.
  std::size_t max_changes = 100;
};

/// A report that ends with a new line; the text for no changes is empty. JSON follows
/// schemas/diff.schema.json. A game's text never becomes markup or a terminal's control sequence.
std::string render(std::span<const Change> changes, const RenderOptions& options = {});

// The calls below take the path of a part, or an empty one for the whole. Where there is no such part they
// throw an Error that names the missing step.

/// Writes a `path = value` line for each value. An object is listed at one place, and its other references
/// name that place. Equal states give equal text, so it serves as a git textconv.
void show(std::ostream& out, const Snapshot& snapshot, std::string_view path = {});

/// The part as the snapshot of a lone value: its `to_text()` is JSON with the part under `value`. An empty
/// path gives the snapshot itself.
Snapshot extract(const Snapshot& snapshot, std::string_view path);

/// The boolean, number or string at a path. Throws Error for an object.
nlohmann::json scalar_at(const Snapshot& snapshot, std::string_view path);

struct PathSize {
  std::string path;
  /// An estimate of the uncompressed JSON at and below the path.
  std::size_t bytes = 0;
  std::size_t values = 0;
};

/// The `count` largest parts, largest first. A part includes those below it; a shared object counts once.
std::vector<PathSize> sizes(const Snapshot& snapshot, std::string_view path = {}, std::size_t count = 20);

}  // namespace moonstate

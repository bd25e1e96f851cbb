#include "store/slot_files.hpp"

#include <fstream>
#include <moonstate/files.hpp>
#include <moonstate/slots.hpp>

#include "common/fail.hpp"
#include "format/codec.hpp"
#include "format/host_json.hpp"
#include "format/reader.hpp"

namespace moonstate::detail {
namespace {

/// `.v2` or `.format3` for a save that a build of this `version` could not load for its age; else empty.
std::string suffix_if_newer(const std::filesystem::path& file, std::int64_t version) {
  if (!is_there(file)) return "";
  try {
    // The newer build may have had wider limits.
    const std::int64_t own =
        read_header(file, {.save_bytes = std::size_t{1} << 31, .nesting = 1000}).version();
    return own > version ? fmt::format(".v{}", own) : "";
  } catch (const NewerFormat& newer) {
    return fmt::format(".format{}", newer.format);
  } catch (const Error&) {
    return "";
  }
}

/// Plans a copy of `original` beside the slot's `file`, if a build of this `version` must not lose it.
void keep_if_newer(const std::filesystem::path& file, const std::filesystem::path& original,
                   std::int64_t version, std::vector<KeptCopy>& copies) {
  const std::string suffix = suffix_if_newer(original, version);
  if (suffix.empty()) return;
  std::string own = read_file(original);
  const auto holds_another = [&](const std::filesystem::path& place) {
    const auto planned = std::ranges::find(copies, place, [](const KeptCopy& copy) { return copy.file; });
    return planned != copies.end() || (is_there(place) && read_file(place) != own);
  };
  std::filesystem::path place = std::filesystem::path(file) += suffix;
  for (int copy = 2; holds_another(place); ++copy)
    place = std::filesystem::path(file) += fmt::format("{}-{}", suffix, copy);
  copies.push_back({place, std::move(own), true});
}

/// A damaged save must not push out a good one, so it counts as none.
std::string read_if_whole(const std::filesystem::path& file) {
  std::string bytes = is_there(file) ? read_file(file) : "";
  return bytes.empty() || !is_whole(bytes) ? "" : std::move(bytes);
}

/// What a save by a build of this `version` must not lose of the slot's files.
std::vector<KeptCopy> copies_to_keep(const std::filesystem::path& file, std::int64_t version) {
  std::vector<KeptCopy> copies;
  std::string bytes = read_if_whole(file);
  keep_if_newer(file, file, version, copies);
  if (bytes.empty()) return copies;
  // Beside a whole save that is kept, its own backup adds nothing.
  if (copies.empty() || suffix_if_newer(backup_of(file), version) != suffix_if_newer(file, version))
    keep_if_newer(file, backup_of(file), version, copies);
  copies.push_back({backup_of(file), std::move(bytes)});
  return copies;
}

/// No step replaces a save. The older ones move up into the first gap, and the oldest go only at the end.
class Rotation {
 public:
  Rotation(FileSystem& disk, const std::filesystem::path& folder, std::string_view name, std::int64_t version)
      : disk_(disk), folder_(folder), name_(name), version_(version) {}

  /// Under the folder's lock, before the new save lands.
  std::vector<KeptCopy> make_room() const {
    std::vector<KeptCopy> copies;
    keep_if_newer(file(1), file(1), version_, copies);
    std::string bytes = read_if_whole(file(1));
    // A crash may have come just after this copy was made.
    if (bytes.empty() || (is_there(file(2)) && read_file(file(2)) == bytes)) return copies;
    for (int place = first_gap(2); place > 2; --place) {
      disk_.rename(file(place - 1), file(place));
      disk_.sync_folder(folder_);
    }
    copies.push_back({file(2), std::move(bytes), true});
    return copies;
  }

  void drop_beyond(int keep) const {
    const std::shared_ptr<void> lock = disk_.lock(folder_, lock_patience);
    for (int place = first_gap(keep + 1) - 1; place > keep; --place) {
      std::vector<KeptCopy> newer;
      keep_if_newer(file(1), file(place), version_, newer);
      if (newer.empty()) {
        disk_.remove(file(place));
      } else {
        disk_.rename(file(place), newer[0].file);
      }
    }
  }

 private:
  std::filesystem::path file(int place) const {
    return slot_file(folder_, place == 1 ? std::string(name_) : fmt::format("{}.{}", name_, place));
  }

  int first_gap(int place) const {
    while (is_there(file(place))) ++place;
    return place;
  }

  FileSystem& disk_;
  const std::filesystem::path& folder_;
  std::string_view name_;
  std::int64_t version_;
};

}  // namespace

std::filesystem::path slot_file(const std::filesystem::path& folder, std::string_view name) {
  Slots::check_name(name);
  return folder / path_of(std::string(name) + ".sav");
}

bool is_there(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::exists(file, ignored);
}

Snapshot read_header(const std::filesystem::path& file, const Limits& limits) {
  std::ifstream in;
  in.rdbuf()->pubsetbuf(nullptr, 0);
  in.open(file, std::ios::binary);
  if (!in) fail("cannot read: {}", std::generic_category().message(errno));
  return Snapshot(std::make_shared<const Graph>(decode_header(in, limits)));
}

void check_rotation(std::string_view name, std::int64_t keep) {
  Slots::check_name(name);
  if (keep < 1 || keep > most_kept_saves) fail("`keep` must be from 1 to {}, not {}", most_kept_saves, keep);
  if (keep > 1) Slots::check_name(fmt::format("{}.{}", name, most_kept_saves));
}

void save_slot(FileSystem& disk, const std::filesystem::path& folder, std::string_view name,
               const Snapshot& snapshot, const Limits& limits, int keep) {
  check_rotation(name, keep);
  const std::filesystem::path file = slot_file(folder, name);
  const std::string bytes = snapshot.to_bytes(limits);
  make_folder(disk, folder);
  if (keep == 1)
    return replace_file(disk, file, bytes, [&] { return copies_to_keep(file, snapshot.version()); });
  const Rotation rotation(disk, folder, name, snapshot.version());
  replace_file(disk, file, bytes, [&] { return rotation.make_room(); });
  try {
    rotation.drop_beyond(keep);
  } catch (
      const std::runtime_error&) {  // NOLINT(*-empty-catch): the save has landed, and the next will tidy up.
  }
}

void save_profile(FileSystem& disk, const std::filesystem::path& folder, const nlohmann::json& data,
                  const Limits& limits) {
  Graph graph;
  std::vector<Field> fields = document_fields(graph);
  fields.push_back({graph.intern("value"), add_json(graph, data)});
  graph.root = graph.add_record(fields);
  const std::string bytes = encode(graph, false, limits);
  make_folder(disk, folder);
  replace_file(disk, profile_file(folder), bytes, [&] { return copies_to_keep(profile_file(folder), 0); });
}

}  // namespace moonstate::detail

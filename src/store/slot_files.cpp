#include "store/slot_files.hpp"

#include <algorithm>
#include <fstream>
#include <moonstate/files.hpp>
#include <moonstate/slots.hpp>

#include "base/fail.hpp"
#include "document/document.hpp"
#include "json/codec.hpp"
#include "json/host_json.hpp"
#include "json/reader.hpp"
#include "store/slot_names.hpp"

namespace moonstate::detail {
namespace {

KeptCopy copy_of(const std::filesystem::path& original, std::string bytes, std::filesystem::path place,
                 bool is_only_copy) {
  return {std::move(place), std::move(bytes), is_only_copy, time_written(original)};
}

/// Plans a copy of `original` at the first of the places 1, 2 and so on that holds nothing else.
template <typename Place>
void set_aside(const std::filesystem::path& original, Place place, std::vector<KeptCopy>& copies) {
  std::string bytes = read_file(original);
  const auto holds_another = [&](const std::filesystem::path& file) {
    return std::ranges::count(copies, file, &KeptCopy::file) != 0 ||
           (is_there(file) && read_file(file) != bytes);
  };
  int number = 1;
  while (holds_another(place(number))) ++number;
  copies.push_back(copy_of(original, std::move(bytes), place(number), true));
}

/// The places `quick.sav.v2`, `quick.sav.v2-2` and so on.
auto places_beside(const std::filesystem::path& file, const std::string& suffix) {
  return [file, suffix](int number) {
    return std::filesystem::path(file) += number == 1 ? suffix : fmt::format("{}-{}", suffix, number);
  };
}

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
  } catch (const Error& error) {
    if (error.code() == Code::cannot_read) throw error.about(path_text(file));
    return "";
  }
}

/// Plans a copy of `original` beside the slot's `file`, if a build of this `version` must not lose it.
void keep_if_newer(const std::filesystem::path& file, const std::filesystem::path& original,
                   std::int64_t version, std::vector<KeptCopy>& copies) {
  if (const std::string suffix = suffix_if_newer(original, version); !suffix.empty())
    set_aside(original, places_beside(file, suffix), copies);
}

/// A damaged save must not push out a good one, so it counts as none.
std::string read_if_whole(const std::filesystem::path& file) {
  std::string bytes = is_there(file) ? read_file(file) : "";
  return bytes.empty() || !is_whole(bytes) ? "" : std::move(bytes);
}

using Places = std::function<std::filesystem::path(int number)>;

/// A file that is about to be replaced. The folder is locked.
struct Outgoing {
  Outgoing(const FileSystem& disk, const std::filesystem::path& file, std::int64_t version,
           const Places& conflicts)
      : bytes(read_if_whole(file)) {
    keep_if_newer(file, file, version, copies);
    is_newer = !copies.empty();
    if (!is_newer && !bytes.empty() && disk.known.is_foreign(file, bytes)) set_aside(file, conflicts, copies);
  }

  /// Empty unless it is whole.
  std::string bytes;
  bool is_newer = false;
  /// For what no later save may push out: one of a newer build, or one that another device has synced here.
  std::vector<KeptCopy> copies;
};

/// What a save by a build of this `version` must not lose of the slot's files.
std::vector<KeptCopy> copies_to_keep(Outgoing old, const std::filesystem::path& file, std::int64_t version) {
  if (old.bytes.empty()) return std::move(old.copies);
  // Beside a whole save that is kept, its own backup adds nothing.
  if (!old.is_newer || suffix_if_newer(backup_of(file), version) != suffix_if_newer(file, version))
    keep_if_newer(file, backup_of(file), version, old.copies);
  old.copies.push_back(copy_of(file, std::move(old.bytes), backup_of(file), false));
  return std::move(old.copies);
}

/// No step replaces a save. The older ones move up into the first gap, and the oldest go only at the end.
class Rotation {
 public:
  Rotation(FileSystem& disk, const std::filesystem::path& folder, std::string_view name, std::int64_t version)
      : disk_(disk), folder_(folder), name_(name), version_(version) {}

  /// Under the folder's lock, before the new save lands.
  std::vector<KeptCopy> make_room(Outgoing old) const {
    std::vector<KeptCopy> copies = std::move(old.copies);
    std::string bytes = std::move(old.bytes);
    // A crash may have come just after this copy was made.
    if (bytes.empty() || (is_there(file(2)) && read_file(file(2)) == bytes)) return copies;
    for (int place = first_gap(2); place > 2; --place) {
      disk_.rename(file(place - 1), file(place));
      disk_.sync_folder(folder_);
    }
    copies.push_back(copy_of(file(1), std::move(bytes), file(2), true));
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
  return folder / path_of(stem_of_slot(name) + ".sav");
}

bool is_there(const std::filesystem::path& file) {
  std::error_code failure;
  const bool exists = std::filesystem::exists(long_path(file), failure);
  if (failure) fail(Code::cannot_read, "{}: cannot read: {}", path_text(file), failure.message());
  return exists;
}

void expect_own_file(const std::filesystem::path& file) {
  // Only a disk that ignores case is worth a listing.
  if (!is_there(std::filesystem::path(file).replace_extension(".SAV"))) return;
  std::error_code ignored;
  const std::vector<std::filesystem::path> names = file_names_in(file.parent_path(), ignored);
  if (std::ranges::count(names, file.filename()) != 0) return;
  for (const std::filesystem::path& name : names) {
    // A disk that stores accents apart from their letters lists the slot's own file under a longer name.
    if (name.native().size() == file.filename().native().size() && name.extension() == file.extension() &&
        std::filesystem::equivalent(long_path(file.parent_path() / name), long_path(file), ignored))
      fail(Code::cannot_write, "{}: this disk takes it for {}, which is another slot; choose another name",
           path_text(file), path_text(name));
  }
}

Snapshot read_known(FileSystem& disk, const std::filesystem::path& file, const Limits& limits) {
  const std::string bytes = read_save_file(file, limits);
  disk.known.note(file, bytes);
  return about(path_text(file), [&] { return Snapshot::from_bytes(bytes, limits); });
}

Snapshot read_header(const std::filesystem::path& file, const Limits& limits) {
  std::ifstream in;
  in.rdbuf()->pubsetbuf(nullptr, 0);
  in.open(long_path(file), std::ios::binary);
  try {
    if (in) return Snapshot(Document(decode_header(in, limits)));
  } catch (const Error&) {
    if (!in.bad()) throw;
  }
  fail(Code::cannot_read, "cannot read: {}", std::generic_category().message(errno));
}

void check_rotation(std::string_view name, std::int64_t keep) {
  Slots::check_name(name);
  if (keep < 1 || keep > most_kept_saves) fail("`keep` must be from 1 to {}, not {}", most_kept_saves, keep);
}

void save_slot(FileSystem& disk, const std::filesystem::path& folder, std::string_view name,
               const Snapshot& snapshot, const Limits& limits, int keep) {
  check_rotation(name, keep);
  const std::filesystem::path file = slot_file(folder, name);
  const std::string bytes = snapshot.to_bytes(limits);
  make_folder(disk, folder);
  const auto conflicts = [&](int number) {
    const std::string own = fmt::format("{}.conflict{}", name, number == 1 ? "" : fmt::format("-{}", number));
    return slot_file(folder, own);
  };
  const Rotation rotation(disk, folder, name, snapshot.version());
  replace_file(disk, file, bytes, [&] {
    expect_own_file(file);
    Outgoing old(disk, file, snapshot.version(), conflicts);
    disk.known.note(file, bytes);
    if (!old.bytes.empty() && old.copies.empty()) disk.known.note(file, old.bytes);
    return keep == 1 ? copies_to_keep(std::move(old), file, snapshot.version())
                     : rotation.make_room(std::move(old));
  });
  if (keep == 1) return;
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
  const std::filesystem::path file = profile_file(folder);
  replace_file(disk, file, bytes, [&] {
    Outgoing old(disk, file, 0, places_beside(file, ".conflict"));
    disk.known.note(file, bytes);
    // The game has gone on from the backup without asking, so what was there stays for someone to mend.
    if (old.bytes.empty() && !old.is_newer && is_there(file))
      set_aside(file, places_beside(file, ".damaged"), old.copies);
    return copies_to_keep(std::move(old), file, 0);
  });
}

}  // namespace moonstate::detail

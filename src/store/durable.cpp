#include "store/durable.hpp"

#include <mutex>
#include <random>
#include <set>

#include "base/fail.hpp"

namespace moonstate::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_suffix = ".moonstate-tmp";

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

/// Where a file's links lead, whether or not anything is there yet.
fs::path behind_links(fs::path file) {
  constexpr int most_links = 40;
  for (int links = 0; fs::is_symlink(long_path(file)); ++links) {
    if (links == most_links) throw std::system_error(ELOOP, std::generic_category());
    file = folder_of(file) / fs::read_symlink(file);
  }
  return file;
}

void remove_leftover(FileSystem& disk, const fs::path& file) {
  try {
    disk.remove(file);
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): a leftover must not stop a save.
  }
}

/// Only under the folder's lock can no temporary file be another writer's. Listing costs as much as the
/// folder is large, so a process does it once.
void remove_leftovers_once(FileSystem& disk, const fs::path& folder) {
  // Never destroyed, since a save in the background may outlast `main`.
  static std::mutex& mutex = *new std::mutex;
  static std::set<fs::path>& swept = *new std::set<fs::path>;
  if (const std::lock_guard guard(mutex); !swept.insert(fs::absolute(folder)).second) return;
  std::error_code ignored;
  for (const fs::path& name : file_names_in(folder, ignored)) {
    if (name.extension() == temporary_suffix) remove_leftover(disk, folder / name);
  }
}

/// Under the lock each role has one name, so what a writer that died has left is found without a listing.
fs::path temporary_path(FileSystem& disk, const fs::path& folder, std::string_view role, bool is_locked) {
  if (!is_locked) return folder / fmt::format(".{:08x}{}", std::random_device()(), temporary_suffix);
  fs::path path = folder / fmt::format(".{}{}", role, temporary_suffix);
  if (!fs::exists(fs::symlink_status(long_path(path)))) return path;
  remove_leftover(disk, path);
  return fs::exists(fs::symlink_status(long_path(path))) ? temporary_path(disk, folder, role, false) : path;
}

class Temporary {
 public:
  Temporary(FileSystem& disk, fs::path path) : disk_(disk), path_(std::move(path)) {}
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() {
    if (exists_) remove_leftover(disk_, path_);
  }

  void fill(std::string_view bytes, const fs::file_status& old, FileTime written) {
    exists_ = true;
    disk_.create(path_, bytes);
    set_time_written(path_, written);
    // Some file systems have no permissions, which must not stop a save.
    std::error_code ignored;
    if (fs::exists(old)) fs::permissions(long_path(path_), old.permissions(), ignored);
  }
  void become(const fs::path& file) {
    disk_.rename(path_, file);
    exists_ = false;
  }

 private:
  FileSystem& disk_;
  fs::path path_;
  bool exists_ = false;
};

}  // namespace

void replace_file(FileSystem& disk, const fs::path& file, std::string_view bytes,
                  const std::function<std::vector<KeptCopy>()>& copies) {
  try {
    // A rename would replace a link or a device, where the user means to write through it.
    const fs::file_status old = fs::status(long_path(file));
    if (fs::exists(old) && !fs::is_regular_file(old))
      fail(Code::cannot_write, "{}: cannot write: it is not a regular file", path_text(file));
    const fs::path target = behind_links(file);
    const fs::path folder = folder_of(target);
    const std::shared_ptr<void> lock = disk.lock(folder, lock_patience);
    if (lock) remove_leftovers_once(disk, folder);
    Temporary next(disk, temporary_path(disk, folder, "next", lock != nullptr));
    // The system's own stamp is too coarse to order two saves in a row.
    const FileTime now = FileTime::clock::now();
    next.fill(bytes, old, now);
    // They are copies, so that there is no moment without the file itself.
    for (const KeptCopy& kept : copies ? copies() : std::vector<KeptCopy>()) {
      const fs::path home = folder_of(kept.file);
      Temporary copy(disk, temporary_path(disk, home, "copy", lock && home == folder));
      copy.fill(kept.bytes, old, kept.written.value_or(now));
      copy.become(kept.file);
      if (kept.is_only_copy) disk.sync_folder(home);
    }
    next.become(target);
    disk.sync_folder(folder);
  } catch (const std::system_error& error) {
    fail_to_write(path_text(file), "write", error.code());
  }
}

void make_folder(FileSystem& disk, const fs::path& folder) {
  try {
    std::vector<fs::path> missing;
    for (fs::path part = fs::absolute(folder); !fs::exists(long_path(part)) && part.has_relative_path();) {
      part = part.parent_path();
      missing.push_back(part);
    }
    fs::create_directories(long_path(folder));
    for (const fs::path& parent : missing) disk.sync_folder(parent);
  } catch (const std::system_error& error) {
    fail_to_write(path_text(folder), "make the folder", error.code());
  }
}

}  // namespace moonstate::detail

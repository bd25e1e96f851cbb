#include "store/durable.hpp"

#include <random>
#include <vector>

#include "common/fail.hpp"

namespace moonstate::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_suffix = ".moonstate-tmp";

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

/// Only under the folder's lock can no temporary file be another writer's.
void remove_leftovers(FileSystem& disk, const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() != temporary_suffix) continue;
    try {
      disk.remove(entry.path());
    } catch (const std::system_error&) {  // NOLINT(*-empty-catch): a leftover must not stop a save.
    }
  }
}

class Temporary {
 public:
  Temporary(FileSystem& disk, const fs::path& folder)
      : disk_(disk), path_(folder / fmt::format(".{:08x}{}", std::random_device()(), temporary_suffix)) {}
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() {
    try {
      if (exists_) disk_.remove(path_);
    } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the next save removes it.
    }
  }

  void fill(std::string_view bytes, const fs::file_status& old) {
    exists_ = true;
    disk_.create(path_, bytes);
    disk_.sync_file(path_);
    // Some file systems have no permissions, which must not stop a save.
    std::error_code ignored;
    if (fs::exists(old)) fs::permissions(path_, old.permissions(), ignored);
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

void replace_file(FileSystem& disk, const fs::path& file, std::string_view bytes, const fs::path& backup,
                  std::string (*previous)(const fs::path&)) {
  try {
    // A rename would replace a link or a device, where the user means to write through it.
    const fs::file_status old = fs::status(file);
    if (fs::exists(old) && !fs::is_regular_file(old))
      fail("{}: cannot write: it is not a regular file", path_text(file));
    const fs::path target = fs::is_symlink(file) ? fs::weakly_canonical(file) : file;
    const fs::path folder = folder_of(target);
    const std::shared_ptr<void> lock = disk.lock(folder);
    if (lock) remove_leftovers(disk, folder);
    Temporary next(disk, folder);
    next.fill(bytes, old);
    // The backup is a copy, so that there is no moment without the file itself.
    if (const std::string kept = backup.empty() ? "" : previous(file); !kept.empty()) {
      Temporary copy(disk, folder_of(backup));
      copy.fill(kept, old);
      copy.become(backup);
    }
    next.become(target);
    disk.sync_folder(folder);
  } catch (const std::system_error& error) {
    fail("{}: cannot write: {}", path_text(file), error.code().message());
  }
}

void make_folder(FileSystem& disk, const fs::path& folder) {
  try {
    std::vector<fs::path> missing;
    for (fs::path part = fs::absolute(folder); !fs::exists(part) && part.has_relative_path();) {
      part = part.parent_path();
      missing.push_back(part);
    }
    fs::create_directories(folder);
    for (const fs::path& parent : missing) disk.sync_folder(parent);
  } catch (const std::system_error& error) {
    fail("{}: cannot make the folder: {}", path_text(folder), error.code().message());
  }
}

}  // namespace moonstate::detail

// Every system call of the library is in this file.
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <moonstate/error.hpp>
#include <moonstate/files.hpp>
#include <system_error>
#include <thread>
#include <utility>

#include "base/file_system.hpp"
#include "base/large_memory.hpp"
#include "base/streams.hpp"

#ifdef _WIN32
#include <io.h>
#include <windows.h>
#else
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace moonstate::detail {
namespace {

template <typename Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

int open_file(const std::filesystem::path& file, int flags) {
#ifdef _WIN32
  return _wopen(long_path(file).c_str(), flags | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
#else
  return ::open(file.c_str(), flags | O_CLOEXEC, 0666);
#endif
}

class Descriptor {
 public:
  Descriptor(const std::filesystem::path& file, int flags) : number_(checked(open_file(file, flags))) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int number() const { return number_; }

  /// A network file system may report a failed write only here.
  void close() {
    if (::close(std::exchange(number_, -1)) != 0 && errno != EINTR) checked(-1);
  }

  int sync() const {
#if defined(_WIN32)
    return _commit(number_);
#elif defined(__APPLE__)
    // There, fsync leaves the data in the drive's cache.
    return ::fcntl(number_, F_FULLFSYNC) == 0 ? 0 : ::fsync(number_);
#else
    return ::fsync(number_);
#endif
  }

 private:
  int number_;
};

enum class Attempt { locked, busy, unsupported };

template <typename TryLock>
bool lock_within(std::chrono::milliseconds patience, const std::filesystem::path& folder, TryLock try_lock) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (const Attempt attempt = try_lock(); attempt != Attempt::busy) return attempt == Attempt::locked;
    if (std::chrono::steady_clock::now() > deadline)
      throw Error(path_text(folder) + ": cannot write: another program keeps the folder locked",
                  Code::cannot_write);
  }
}

#ifdef _WIN32
/// Virus scanners and indexers open each new file for a moment, and Windows will not move or delete it
/// meanwhile. Returns the error with which `change` last failed, if it never succeeds.
template <typename Change>
DWORD retry_while_held(Change change) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (; !change(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    const DWORD cause = GetLastError();
    const bool may_pass =
        cause == ERROR_ACCESS_DENIED || cause == ERROR_SHARING_VIOLATION || cause == ERROR_LOCK_VIOLATION;
    if (!may_pass || std::chrono::steady_clock::now() > deadline) return cause;
  }
  return ERROR_SUCCESS;
}

using WindowsTicks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;
constexpr std::chrono::seconds windows_to_unix_epoch(11'644'473'600);

void check_windows(DWORD cause) {
  if (cause != ERROR_SUCCESS) throw std::system_error(static_cast<int>(cause), std::system_category());
}
#endif

class RealFileSystem final : public FileSystem {
 public:
  void create(const Path& file, std::string_view bytes) override {
    Descriptor out(file, O_WRONLY | O_CREAT | O_EXCL);
    while (!bytes.empty()) {
      const auto size = static_cast<unsigned>(std::min<std::size_t>(bytes.size(), 1U << 30));
      const auto written = ::write(out.number(), bytes.data(), size);
      if (written < 0 && errno == EINTR) continue;
      bytes.remove_prefix(static_cast<std::size_t>(checked(written)));
    }
    // Only the descriptor that wrote is sure to hear of a write that failed later.
    checked(out.sync());
    out.close();
  }

#ifdef _WIN32
  bool remove(const Path& file) override {
    // Windows deletes no file that is read-only.
    SetFileAttributesW(long_path(file).c_str(), FILE_ATTRIBUTE_NORMAL);
    const DWORD cause = retry_while_held([&] { return DeleteFileW(long_path(file).c_str()); });
    if (cause == ERROR_FILE_NOT_FOUND || cause == ERROR_PATH_NOT_FOUND) return false;
    check_windows(cause);
    return true;
  }
  void rename(const Path& from, const Path& to) override {
    check_windows(retry_while_held([&] {
      return MoveFileExW(long_path(from).c_str(), long_path(to).c_str(),
                         MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH);
    }));
  }
  // The rename above is written through.
  void sync_folder(const Path&) override {}
  /// The lock is a file that only one can have open, and that goes when it is closed.
  std::shared_ptr<void> lock(const Path& folder, std::chrono::milliseconds patience) override {
    HANDLE file = INVALID_HANDLE_VALUE;
    // Access is also denied for the moment in which the last holder's file is being deleted.
    int denials_left = 100;
    const auto try_lock = [&] {
      file = CreateFileW(long_path(folder / ".moonstate-lock").c_str(), GENERIC_WRITE, 0, nullptr,
                         OPEN_ALWAYS, FILE_ATTRIBUTE_HIDDEN | FILE_FLAG_DELETE_ON_CLOSE, nullptr);
      if (file != INVALID_HANDLE_VALUE) return Attempt::locked;
      const DWORD cause = GetLastError();
      return cause == ERROR_SHARING_VIOLATION || (cause == ERROR_ACCESS_DENIED && --denials_left > 0)
                 ? Attempt::busy
                 : Attempt::unsupported;
    };
    return lock_within(patience, folder, try_lock) ? std::shared_ptr<void>(file, CloseHandle) : nullptr;
  }
#else
  bool remove(const Path& file) override { return std::filesystem::remove(file); }
  void rename(const Path& from, const Path& to) override { std::filesystem::rename(from, to); }
  void sync_folder(const Path& folder) override {
    const Descriptor entries(folder, O_RDONLY | O_DIRECTORY);
    // Some file systems cannot sync a folder at all.
    if (entries.sync() != 0 && errno != EINVAL) checked(-1);
  }
  std::shared_ptr<void> lock(const Path& folder, std::chrono::milliseconds patience) override {
    const auto held = std::make_shared<Descriptor>(folder, O_RDONLY | O_DIRECTORY);
    const auto try_lock = [&] {
      if (::flock(held->number(), LOCK_EX | LOCK_NB) == 0) return Attempt::locked;
      return errno == EWOULDBLOCK || errno == EINTR ? Attempt::busy : Attempt::unsupported;
    };
    return lock_within(patience, folder, try_lock) ? held : nullptr;
  }
#endif
};

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, block, size) != nullptr)
    ::madvise(block, size / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

void use_binary_streams() {
#ifdef _WIN32
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  SetConsoleCP(CP_UTF8);
  SetConsoleOutputCP(CP_UTF8);
  const HANDLE console = GetStdHandle(STD_OUTPUT_HANDLE);
  if (DWORD mode = 0; GetConsoleMode(console, &mode))
    SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
#endif
}

FileSystem& real_file_system() {
  static FileSystem* const instance = new RealFileSystem;
  return *instance;
}

#ifdef _WIN32
std::optional<FileTime> time_written(const std::filesystem::path& file) {
  WIN32_FILE_ATTRIBUTE_DATA facts;
  if (!GetFileAttributesExW(long_path(file).c_str(), GetFileExInfoStandard, &facts)) return std::nullopt;
  return FileTime(WindowsTicks(std::bit_cast<std::int64_t>(facts.ftLastWriteTime)) - windows_to_unix_epoch);
}

void set_time_written(const std::filesystem::path& file, FileTime time) {
  const HANDLE handle =
      CreateFileW(long_path(file).c_str(), FILE_WRITE_ATTRIBUTES,
                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, OPEN_EXISTING, 0, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return;
  const auto written = std::bit_cast<FILETIME>(
      (std::chrono::floor<WindowsTicks>(time.time_since_epoch()) + windows_to_unix_epoch).count());
  SetFileTime(handle, nullptr, nullptr, &written);
  CloseHandle(handle);
}

std::vector<std::filesystem::path> file_names_in(const std::filesystem::path& folder,
                                                 std::error_code& failure) {
  std::vector<std::filesystem::path> names;
  WIN32_FIND_DATAW entry;
  const HANDLE search = FindFirstFileW(long_path(folder / "*").c_str(), &entry);
  for (bool has_more = search != INVALID_HANDLE_VALUE; has_more;
       has_more = FindNextFileW(search, &entry) != 0) {
    if (const std::wstring_view name = entry.cFileName; name != L"." && name != L"..")
      names.emplace_back(name);
  }
  const DWORD cause = GetLastError();
  failure.assign(cause == ERROR_NO_MORE_FILES || cause == ERROR_FILE_NOT_FOUND ? 0 : static_cast<int>(cause),
                 std::system_category());
  if (search != INVALID_HANDLE_VALUE) FindClose(search);
  return names;
}
#else
std::optional<FileTime> time_written(const std::filesystem::path& file) {
  struct stat facts {};
  if (::stat(file.c_str(), &facts) != 0) return std::nullopt;
#ifdef __APPLE__
  const timespec written = facts.st_mtimespec;
#else
  const timespec written = facts.st_mtim;
#endif
  return FileTime(std::chrono::seconds(written.tv_sec)) +
         std::chrono::floor<FileTime::duration>(std::chrono::nanoseconds(written.tv_nsec));
}

void set_time_written(const std::filesystem::path& file, FileTime time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::array<timespec, 2> times = {
      timespec{0, UTIME_OMIT},
      timespec{seconds.time_since_epoch().count(), std::chrono::nanoseconds(time - seconds).count()}};
  ::utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
}

std::vector<std::filesystem::path> file_names_in(const std::filesystem::path& folder,
                                                 std::error_code& failure) {
  std::vector<std::filesystem::path> names;
  for (std::filesystem::directory_iterator entry(folder, failure), end; entry != end;
       entry.increment(failure))
    names.push_back(entry->path().filename());
  return names;
}
#endif

std::filesystem::path long_path(const std::filesystem::path& path) {
#ifdef _WIN32
  // A folder has a lower limit than a file, and the names in it must fit too.
  const std::wstring whole = std::filesystem::absolute(path).lexically_normal().make_preferred().native();
  if (whole.size() < MAX_PATH - 40 || whole.starts_with(LR"(\\?\)") || whole.starts_with(LR"(\\.\)"))
    return path;
  return whole.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + whole.substr(1) : LR"(\\?\)" + whole;
#else
  return path;
#endif
}

}  // namespace moonstate::detail

bool moonstate::is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sys/stat.h>
#include <csignal>
#include <thread>

#include "store/slot_files.hpp"
#include "support/checks.hpp"
#include "support/plain_lua.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// A disk on which one step fails, or is the last before the power goes.
class FaultyDisk final : public detail::FileSystem {
 public:
  FaultyDisk(int steps, bool loses_power) : steps_left_(steps), loses_power_(loses_power) {}

  void create(const Path& file, std::string_view bytes) override {
    // A write may fail half-way.
    if (steps_left_ == 0) real().create(file, bytes.substr(0, bytes.size() / 2));
    step();
    real().create(file, bytes);
  }
  void rename(const Path& from, const Path& to) override {
    step();
    if (std::filesystem::exists(to)) before_rename_.emplace(to, read_file(to));
    real().rename(from, to);
  }
  bool remove(const Path& file) override {
    step();
    return real().remove(file);
  }
  void sync_folder(const Path& /*folder*/) override {
    step();
    before_rename_.clear();
  }
  std::shared_ptr<void> lock(const Path& folder, std::chrono::milliseconds patience) override {
    return real().lock(folder, patience);
  }

  /// May drop the renames that were not synced.
  void cut_power(bool drops_renames) {
    for (const auto& [file, bytes] : before_rename_) {
      if (drops_renames) std::ofstream(file, std::ios::binary) << bytes;
    }
  }

 private:
  static FileSystem& real() { return detail::real_file_system(); }
  void step() {
    const int left = steps_left_--;
    if (left == 0 || (left < 0 && loses_power_)) throw std::system_error(ENOSPC, std::generic_category());
  }

  int steps_left_;
  bool loses_power_;
  std::map<Path, std::string> before_rename_;
};

Snapshot large_value(int number) {
  return value_of(fmt::format(
      "math.randomseed({0}) local t = {{{0}}} for i = 2, 9000 do t[i] = math.random() end return t", number));
}
int number_in(const Snapshot& snapshot) { return scalar_at(snapshot, "value[1]"); }

template <typename Work>
pid_t in_child(Work work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  return child;
}

bool ends_well(pid_t child) {
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// The call that reports a lost write, to the descriptor that wrote alone.
enum class LateError { none, at_sync, at_close };
LateError late_error = LateError::none;

bool reports(LateError call, int file) {
  if (late_error != call || (fcntl(file, F_GETFL) & O_ACCMODE) != O_WRONLY || lseek(file, 0, SEEK_CUR) <= 0)
    return false;
  errno = EDQUOT;
  return true;
}

/// How many calls that only look at the disk succeed before one fails. Negative for all of them.
std::atomic<int> looks_left = -1;

bool look_fails() {
  if (looks_left < 0 || looks_left-- != 0) return false;
  errno = EIO;
  return true;
}

Snapshot of_version(int version, int number) {
  return Snapshot::from_bytes(
      fmt::format(R"({{"format": 1, "version": {}, "value": [{}]}})", version, number));
}

}  // namespace

// These take the place of the C library's, for the whole program.
#pragma GCC visibility push(default)
extern "C" int fsync(int file) {
  return reports(LateError::at_sync, file) ? -1 : static_cast<int>(syscall(SYS_fsync, file));
}
extern "C" int stat(const char* file, struct stat* buf) noexcept {
  return look_fails() ? -1 : fstatat(AT_FDCWD, file, buf, 0);
}
extern "C" int lstat(const char* file, struct stat* buf) noexcept {
  return look_fails() ? -1 : fstatat(AT_FDCWD, file, buf, AT_SYMLINK_NOFOLLOW);
}
// A C++ library that was built for a glibc before 2.33 calls these instead.
// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,*-identifier-naming)
extern "C" int __xstat(int /*version*/, const char* file, struct stat* buf) { return stat(file, buf); }
extern "C" int __lxstat(int /*version*/, const char* file, struct stat* buf) { return lstat(file, buf); }
// NOLINTEND(*-reserved-identifier,cert-dcl*,*-identifier-naming)
extern "C" ssize_t read(int fd, void* buf, size_t nbytes) {
  return look_fails() ? -1 : syscall(SYS_read, fd, buf, nbytes);
}
extern "C" FILE* fopen64(const char* filename, const char* modes) {
  return look_fails() ? nullptr : fopen(filename, modes);
}
extern "C" int close(int file) {
  const bool fails = reports(LateError::at_close, file);
  const auto result = static_cast<int>(syscall(SYS_close, file));
  return fails ? -1 : result;
}

#pragma GCC visibility pop

BOOST_AUTO_TEST_SUITE(store_tests)

BOOST_AUTO_TEST_CASE(an_error_at_sync_or_close_fails_the_save) {
  const Scratch folder;
  const Slots slots(folder.path());
  for (const int number : {0, 1}) slots.save("a", of_version(1, number));
  for (const LateError call : {LateError::at_sync, LateError::at_close}) {
    late_error = call;
    Code code = Code::other;
    const std::string error = error_of([&] { slots.save("a", of_version(1, 2)); }, &code);
    late_error = LateError::none;
    BOOST_TEST(contains(error, "a.sav: cannot write: Disk quota exceeded"));
    BOOST_TEST(name_of(code) == "disk_full");
    BOOST_TEST((number_in(slots.load("a")) == 1 && number_in(slots.load_backup("a")) == 0));
  }
}

BOOST_AUTO_TEST_CASE(a_save_goes_through_links_to_a_file_that_is_not_there_yet) {
  const Scratch folder;
  std::filesystem::create_directory(folder / "cloud");
  std::filesystem::create_symlink("b.sav", folder / "cloud/hop");
  std::filesystem::create_symlink("cloud/hop", folder / "a.sav");
  Slots(folder.path()).save("a", of_version(1, 7));
  BOOST_TEST(std::filesystem::is_symlink(folder / "a.sav"));
  BOOST_TEST(number_in(Snapshot::read(folder / "cloud/b.sav")) == 7);
}

BOOST_AUTO_TEST_CASE(a_lock_that_another_keeps_is_an_error) {
  const Scratch folder;
  detail::FileSystem& disk = detail::real_file_system();
  const auto held = disk.lock(folder.path(), {});
  BOOST_TEST(contains(error_of([&] { disk.lock(folder.path(), std::chrono::milliseconds(5)); }), "locked"));
}

BOOST_AUTO_TEST_CASE(an_older_build_keeps_each_newer_save) {
  const Scratch folder;
  const Slots slots(folder.path());
  for (const int newer : {10, 20}) {
    slots.save("a", of_version(2, newer));
    for (const int older : {1, 2, 3}) slots.save("a", of_version(1, older));
  }
  BOOST_TEST(number_in(Snapshot::read(folder / "a.sav.v2")) == 10);
  BOOST_TEST(number_in(Snapshot::read(folder / "a.sav.v2-2")) == 20);
  folder.write("a.sav", R"({"format": 99})");
  folder.write("a.sav.bak", of_version(3, 30).to_bytes());
  for (const int older : {4, 5}) slots.save("a", of_version(1, older));
  BOOST_TEST(read_file(folder / "a.sav.format99") == R"({"format": 99})");
  BOOST_TEST(number_in(Snapshot::read(folder / "a.sav.v3")) == 30);
  BOOST_TEST(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 6);
  BOOST_TEST(slots.list().size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_fault_at_any_step_leaves_the_old_save_or_the_new) {
  for (const int kind : {0, 1, 2}) {
    int steps = 0;
    for (bool succeeded = false; !succeeded; ++steps) {
      const Scratch folder;
      const Slots slots(folder.path());
      for (const char* old : {"return {0}", "return {1}"}) slots.save("a", value_of(old));
      FaultyDisk disk(steps, kind != 0);
      succeeded =
          error_of([&] { detail::save_slot(disk, folder.path(), "a", value_of("return {2}")); }).empty();
      if (kind != 0) disk.cut_power(kind == 2);
      BOOST_TEST(number_in(slots.load("a")) >= (succeeded ? 2 : 1));
      BOOST_TEST(number_in(slots.load_backup("a")) <= 1);
      BOOST_TEST(slots.list().size() == 1U);
      slots.save("a", value_of("return {3}"));
      BOOST_TEST(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 2);
    }
    BOOST_TEST(steps > 5);
  }
}

BOOST_AUTO_TEST_CASE(a_fault_in_mid_rotation_loses_no_save) {
  for (const int kind : {0, 1, 2}) {
    int steps = 0;
    for (bool succeeded = false; !succeeded; ++steps) {
      const Scratch folder;
      const Slots slots(folder.path());
      const auto numbers = [&] {
        std::vector<int> all;
        for (const Slot& slot : slots.list()) all.push_back(number_in(slots.load(slot.name)));
        all.erase(std::unique(all.begin(), all.end()), all.end());
        return fmt::format("{}", fmt::join(all, ""));
      };
      for (const int old : {0, 1, 2, 3}) slots.save("a", of_version(1, old), 3);
      FaultyDisk disk(steps, kind != 0);
      succeeded =
          error_of([&] { detail::save_slot(disk, folder.path(), "a", of_version(1, 4), {}, 3); }).empty();
      if (kind != 0) disk.cut_power(kind == 2);
      const std::string left = numbers();
      BOOST_TEST((left.starts_with("432") || (!succeeded && left == "321")), left);
      slots.save("a", of_version(1, 5), 3);
      BOOST_TEST(numbers() == "5" + left.substr(0, 2));
    }
    BOOST_TEST(steps > 9);
  }
}

BOOST_AUTO_TEST_CASE(rotation_keeps_a_newer_save_and_passes_over_a_damaged_one) {
  const Scratch folder;
  const Slots slots(folder.path());
  slots.save("a.2", of_version(7, 70));
  for (const int number : {1, 2}) slots.save("a", of_version(1, number), 2);
  BOOST_TEST(number_in(Snapshot::read(folder / "a.sav.v7")) == 70);
  folder.write("a.sav", "cut");
  slots.save("a", of_version(1, 3), 2);
  BOOST_TEST((slots.list().size() == 2 && number_in(slots.load("a.2")) == 1));
}

BOOST_AUTO_TEST_CASE(a_fault_at_any_step_leaves_the_old_profile_or_the_new) {
  int steps = 0;
  for (bool succeeded = false; !succeeded; ++steps) {
    const Scratch folder;
    const Slots slots(folder.path());
    slots.set_profile({{"volume", 1}});
    FaultyDisk disk(steps, true);
    succeeded = error_of([&] { detail::save_profile(disk, folder.path(), {{"volume", 2}}); }).empty();
    disk.cut_power(true);
    BOOST_TEST(slots.profile()["volume"] == (succeeded ? 2 : 1));
    BOOST_TEST(slots.list().empty());
  }
  BOOST_TEST(steps > 4);
}

BOOST_AUTO_TEST_CASE(a_kill_and_a_second_process_leave_a_whole_save) {
  const Scratch folder;
  const Slots slots(folder.path());
  const std::array values = {large_value(0), large_value(1)};
  slots.save("a", values[0]);
  for (int round = 0; round < 10; ++round) {
    const auto writer = [&](const Snapshot& value) {
      return in_child([&] {
        while (error_of([&] { slots.save("a", value); }).empty()) {
        }
        return false;
      });
    };
    const std::array writers = {writer(values[0]), writer(values[1])};
    std::this_thread::sleep_for(std::chrono::milliseconds(3 + 2 * round));
    BOOST_TEST(number_in(slots.load("a")) <= 1);
    for (const pid_t child : writers) {
      int status = 0;
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      BOOST_TEST(WIFSIGNALED(status));
    }
    BOOST_TEST(number_in(slots.load("a")) <= 1);
  }
}

BOOST_AUTO_TEST_CASE(no_room_and_a_read_only_folder_keep_the_old_save) {
  const Scratch folder;
  const Slots slots(folder.path());
  slots.save("a", value_of("return {1}"));
  const Snapshot next = large_value(2);
  const auto fails_with = [&](std::string_view cause) {
    return error_of([&] { slots.save("a", next); }).find(cause) != std::string::npos;
  };
  BOOST_TEST(ends_well(in_child([&] {
    const rlimit small{4096, 4096};
    return std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &small) == 0 &&
           fails_with("a.sav: cannot write: File too large");
  })));
  std::filesystem::permissions(folder.path(), static_cast<std::filesystem::perms>(0555));
  // Permissions do not bind root.
  BOOST_TEST(ends_well(
      in_child([&] { return (getuid() != 0 || setuid(65534) == 0) && fails_with("Permission denied"); })));
  std::filesystem::permissions(folder.path(), std::filesystem::perms::owner_all);
  BOOST_TEST(number_in(slots.load("a")) == 1);
}

BOOST_AUTO_TEST_CASE(a_private_save_stays_private) {
  using std::filesystem::perms;
  const Scratch folder;
  const Slots slots(folder.path());
  slots.save("a", value_of("return {1}"));
  std::filesystem::permissions(folder / "a.sav", perms::owner_read | perms::owner_write);
  slots.save("a", value_of("return {2}"));
  for (const char* file : {"a.sav", "a.sav.bak"})
    BOOST_TEST(
        (std::filesystem::status(folder / file).permissions() == (perms::owner_read | perms::owner_write)));
}

BOOST_AUTO_TEST_CASE(a_damaged_slot_offers_its_backup_and_never_replaces_it) {
  const Scratch folder;
  const Slots slots(folder / "sauvegardes d'été");
  for (const char* value : {"return {1}", "return {2}"}) slots.save("partie é", value_of(value));
  std::filesystem::resize_file(folder / "sauvegardes d'été/partie é.sav", 20);
  BOOST_TEST(contains(error_of([&] { slots.load("partie é"); }), "partie é.sav.bak"));
  BOOST_TEST((!slots.list().at(0).error.empty() && slots.list().at(0).has_backup));
  slots.save("partie é", value_of("return {3}"));
  BOOST_TEST(number_in(slots.load_backup("partie é")) == 1);
  BOOST_TEST(slots.remove("partie é"));
  BOOST_TEST(slots.list().empty());
}

BOOST_AUTO_TEST_CASE(a_look_at_the_disk_that_fails_loses_no_save) {
  for (const int keep : {1, 3}) {
    int looks = 0;
    for (bool has_failed = true; has_failed; ++looks) {
      const Scratch folder;
      const Slots slots(folder.path());
      // The newest is of a later build, so it must outlast its slot.
      for (const int old : {1, 2, 3}) slots.save("a", of_version(old == 3 ? 2 : 1, old), keep);
      looks_left = looks;
      const bool is_saved = error_of([&] { slots.save("a", of_version(1, 4), keep); }).empty();
      has_failed = looks_left.exchange(-1) < 0;
      std::set<int> numbers;
      for (const auto& file : std::filesystem::directory_iterator(folder.path()))
        numbers.insert(number_in(Snapshot::read(file)));
      BOOST_TEST((numbers.contains(3) && (numbers.contains(2) || keep == 1)),
                 "keep " << keep << ", look " << looks);
      BOOST_TEST(number_in(slots.load("a")) == (is_saved ? 4 : 3));
      BOOST_TEST((!is_saved || std::filesystem::exists(folder / "a.sav.v2")),
                 "keep " << keep << ", look " << looks);
    }
    BOOST_TEST(looks > 15);
  }
}

BOOST_AUTO_TEST_SUITE_END()

#pragma once

#include <filesystem>
#include <moonstate/snapshot.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace moonstate {

/// A line of a save menu.
struct Slot {
  std::string name;
  std::int64_t tick = 0;
  /// What was saved with it: a label, the play time, a thumbnail as `nlohmann::json::binary`.
  nlohmann::json info;
  /// Why the slot cannot be read; empty if its header can.
  std::string error;
  bool has_backup = false;
  /// From the game.json of the build that saved it.
  std::string game = {};
  std::int64_t version = 0;
  /// This build is too old to load it: it has a higher version, or a newer format.
  bool is_too_new = false;
  /// When its file was written, in seconds since 1970.
  std::int64_t time = 0;
  /// 1 for the slot that was saved last, 2 for the one before, and so on.
  int rank = 0;
};

/// Named saves in one folder: the slot `quick` is `quick.sav`, and its previous save is `quick.sav.bak`.
///
/// Whatever fails, and whenever the power does, a slot holds the old save or the new one, whole. Any number
/// of threads and processes may use one folder. A name may be any text: what a file's name cannot hold is
/// escaped.
class Slots {
 public:
  /// The folder is made by the first save. `version` is that of this build's game, for `Slot::is_too_new`.
  explicit Slots(std::filesystem::path folder, const Limits& limits = {}, std::int64_t version = INT64_MAX);

  /// A save of a higher version or format that it would replace stays beside the slot, as `quick.sav.v2`.
  /// One that another program has put there, since this process used the slot, becomes the slot
  /// `quick.conflict`. Fails if another program keeps the folder locked for 10 seconds.
  void save(std::string_view name, const Snapshot& snapshot) const;
  /// Keeps the `keep` newest saves as slots of their own: `auto`, then `auto.2`, `auto.3` and so on. A crash
  /// on the way loses none, though it may leave a gap or one more.
  void save(std::string_view name, const Snapshot& snapshot, int keep) const;
  /// Never falls back to the backup: the Error for a damaged slot says whether there is one.
  Snapshot load(std::string_view name) const;
  Snapshot load_backup(std::string_view name) const;
  /// Removes the slot and its backup. Returns whether there was one.
  bool remove(std::string_view name) const;
  /// In byte order of name. Reads only the start of each file.
  std::vector<Slot> list() const;

  /// Plain data that outlives every slot, such as settings. It is an empty object until it has been set, and
  /// is as safe from crashes as a slot. If its file is damaged or gone, this gives the backup.
  nlohmann::json profile() const;
  void set_profile(const nlohmann::json& data) const;

  /// Throws Error for a name that is empty or too long.
  static void check_name(std::string_view name);

 private:
  std::filesystem::path folder_;
  Limits limits_;
  std::int64_t version_;
};

}  // namespace moonstate

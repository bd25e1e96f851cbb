#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/file_system.hpp"

namespace moonstate::detail {

/// Takes back what the turns that a debugger forgets have done to the slots and the profile.
class SlotUndo {
 public:
  explicit SlotUndo(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Before a turn may change the folder, as often as that happens.
  void prepare();
  bool is_prepared() const { return before_.has_value(); }
  /// Once no save of that turn is still being written.
  void note_changes(std::int64_t turn);
  void undo_after(std::int64_t turn);

 private:
  struct File {
    std::string bytes;
    std::optional<FileTime> time;
    friend bool operator==(const File&, const File&) = default;
  };
  /// Nothing stands for a file that is not there.
  using Files = std::map<std::filesystem::path, std::optional<File>>;

  Files read_folder() const;

  std::filesystem::path folder_;
  std::optional<Files> before_;
  /// By turn, the files that it changed, as they were before.
  std::map<std::int64_t, Files> changed_;
};

}  // namespace moonstate::detail

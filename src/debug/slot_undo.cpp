#include "debug/slot_undo.hpp"

#include <moonstate/files.hpp>
#include <utility>

namespace moonstate::detail {

SlotUndo::Files SlotUndo::read_folder() const {
  Files files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, absent)) {
    if (entry.is_regular_file())
      files[entry.path()] = File{read_file(entry.path()), time_written(entry.path())};
  }
  return files;
}

void SlotUndo::prepare() {
  if (!before_) before_ = read_folder();
}

void SlotUndo::note_changes(std::int64_t turn) {
  Files before = std::exchange(before_, std::nullopt).value();
  Files now = read_folder();
  for (const auto& entry : now) before.try_emplace(entry.first);
  std::erase_if(before, [&](const auto& entry) { return now[entry.first] == entry.second; });
  changed_[turn].merge(before);
}

void SlotUndo::undo_after(std::int64_t turn) {
  for (; !changed_.empty() && changed_.rbegin()->first > turn; changed_.erase(std::prev(changed_.end()))) {
    for (const auto& [path, file] : changed_.rbegin()->second) {
      if (!file) {
        std::filesystem::remove(path);
        continue;
      }
      write_file(path, file->bytes);
      if (file->time) set_time_written(path, *file->time);
    }
  }
}

}  // namespace moonstate::detail

#include "tools/recording/session_file.hpp"

#include "base/fail.hpp"
#include "base/path_text.hpp"
#include "tools/recording/line.hpp"

namespace moonstate::detail {

SessionFile::SessionFile(std::filesystem::path path) : path_(std::move(path)), out_(path_, std::ios::binary) {
  if (!out_) fail_to_write(path_text(path_), "write", {errno, std::generic_category()});
}

void SessionFile::append(const std::string& lines, std::int64_t last_tick) {
  if (lines.empty() && last_tick == last_tick_) return;
  std::string end = Line{last_tick, "end"}.to_text();
  // After a rollback it may be shorter than the one that it replaces.
  end.insert(end.size() - 1, std::max(end_line_size_, end.size()) - end.size(), ' ');
  out_.clear();
  if (!(out_.seekp(size_) << lines << end).flush())
    fail_to_write(path_text(path_), "write", {errno, std::generic_category()});
  size_ += std::ssize(lines);
  end_line_size_ = end.size();
  last_tick_ = last_tick;
}

}  // namespace moonstate::detail

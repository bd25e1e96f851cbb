#include <fstream>
#include <moonstate/source.hpp>
#include <set>
#include <sstream>

#include "base/fail.hpp"
#include "base/path_text.hpp"
#include "script/modules/folder_source.hpp"

namespace moonstate {
namespace {

namespace fs = std::filesystem;

struct FolderReader {
  std::optional<std::string> operator()(const std::string& path) const {
    std::error_code ignored;
    const fs::path file = base / detail::path_of(path);
    if (!fs::is_regular_file(file, ignored)) return std::nullopt;
    const std::ifstream in(file, std::ios::binary);
    if (!in) detail::fail("cannot read: {}", std::generic_category().message(errno));
    std::ostringstream bytes;
    bytes << in.rdbuf();
    return std::move(bytes).str();
  }

  fs::path base;
};

}  // namespace

std::optional<detail::FileStamp> detail::stamp_of_file(const Source& source, const std::string& path) {
  const auto* reader = source.read.target<FolderReader>();
  if (reader == nullptr) return std::nullopt;
  const fs::path file = reader->base / path_of(path);
  std::error_code no_time;
  std::error_code no_size;
  const FileStamp stamp{fs::last_write_time(file, no_time), fs::file_size(file, no_size)};
  // FAT keeps times to two seconds.
  const bool is_recent =
      no_time || stamp.written > fs::file_time_type::clock::now() - std::chrono::seconds(3);
  return is_recent || no_size ? std::nullopt : std::optional(stamp);
}

Source Source::folder(const std::filesystem::path& root) {
  std::error_code failure;
  if (!fs::is_directory(root, failure))
    detail::fail("{}: {}", detail::path_text(root), failure ? failure.message() : "a game must be a folder");
  const auto list = [base = fs::absolute(root)](const std::string& path) {
    std::error_code ignored;
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(base / detail::path_of(path), ignored))
      names.push_back(detail::path_text(entry.path().filename()) + (entry.is_directory(ignored) ? "/" : ""));
    return names;
  };
  return {FolderReader{fs::absolute(root)}, list, detail::path_text(root)};
}

Source Source::memory(std::map<std::string, std::string> files) {
  const auto held = std::make_shared<const std::map<std::string, std::string>>(std::move(files));
  const auto read = [held](const std::string& path) {
    const auto found = held->find(path);
    return found == held->end() ? std::nullopt : std::optional(found->second);
  };
  const auto list = [held](const std::string& folder) {
    const std::string prefix = folder.empty() ? "" : folder + "/";
    std::set<std::string> names;
    for (auto file = held->lower_bound(prefix); file != held->end() && file->first.starts_with(prefix);
         ++file) {
      const std::string rest = file->first.substr(prefix.size());
      names.insert(rest.substr(0, std::min(rest.find('/'), rest.size()) + 1));
    }
    return std::vector<std::string>(names.begin(), names.end());
  };
  return {read, list};
}

}  // namespace moonstate

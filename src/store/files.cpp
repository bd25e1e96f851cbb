#include <algorithm>
#include <cerrno>
#include <fstream>
#include <moonstate/files.hpp>
#include <moonstate/snapshot.hpp>

#include "base/fail.hpp"
#include "store/durable.hpp"
#include "store/slot_files.hpp"

namespace moonstate {
namespace {

/// Reads no more than just past `limit`, so that an endless file ends.
std::string read_at_most(const std::filesystem::path& file, std::size_t limit) {
  std::ifstream in(detail::long_path(file), std::ios::binary);
  std::string bytes;
  while (in && bytes.size() <= limit) {
    const std::size_t size = bytes.size();
    bytes.resize(size + std::clamp<std::size_t>(size, 1 << 12, 1 << 22));
    in.read(&bytes[size], static_cast<std::streamsize>(bytes.size() - size));
    bytes.resize(size + static_cast<std::size_t>(in.gcount()));
  }
  if (bytes.size() > limit)
    detail::fail(Code::too_large, "{}: larger than the limit of {} bytes", detail::path_text(file), limit);
  if (!in.eof()) {
    const int cause = errno;
    detail::fail(cause == ENOENT ? Code::not_found : Code::cannot_read, "{}: cannot read: {}",
                 detail::path_text(file), std::generic_category().message(cause));
  }
  return bytes;
}

}  // namespace

std::string read_file(const std::filesystem::path& file) { return read_at_most(file, std::size_t{1} << 31); }

void write_file(const std::filesystem::path& file, std::string_view bytes) {
  detail::replace_file(detail::real_file_system(), file, bytes);
}

std::string detail::read_save_file(const std::filesystem::path& file, const Limits& limits) {
  // Bytes that do not compress grow a little in a zstd frame.
  return read_at_most(file, limits.save_bytes + limits.save_bytes / 128 + 64);
}

Snapshot Snapshot::read(const std::filesystem::path& file, const Limits& limits) {
  const std::string bytes = detail::read_save_file(file, limits);
  return detail::about(detail::path_text(file), [&] { return from_bytes(bytes, limits); });
}

void Snapshot::write(const std::filesystem::path& file, const Limits& limits) const {
  write_file(file, detail::about(detail::path_text(file), [&] {
               return file.extension() == ".json" ? to_text(limits) : to_bytes(limits);
             }));
}

}  // namespace moonstate

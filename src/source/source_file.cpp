#include "source/source_file.hpp"

#include <moonstate/error.hpp>

#include "common/hash.hpp"

namespace moonstate::detail {

std::string source_hash(std::string_view text) {
  std::string same_everywhere(text);
  std::erase(same_everywhere, '\r');
  return hex_word(Hash().add(same_everywhere).value());
}

SourceFile::SourceFile(std::string text) : text_(std::move(text)), hash_(source_hash(text_)) {}

const Outline& SourceFile::outline() const {
  std::call_once(is_read_, [this] {
    try {
      outline_ = read_outline(text_);
    } catch (const Error&) {  // NOLINT(*-empty-catch): Lua gives the error, if the file is ever run.
    }
  });
  return outline_;
}

}  // namespace moonstate::detail

#include "json/codec.hpp"

#include <simdjson.h>

#include <algorithm>
#include <istream>

#include "base/fail.hpp"
#include "base/large_memory.hpp"
#include "json/compression.hpp"
#include "json/reader.hpp"
#include "json/writer.hpp"

namespace moonstate::detail {
namespace {

void check_limits(const Limits& limits) {
  if (limits.nesting < 32 || limits.nesting > 1000)
    fail("the nesting limit must be from 32 to 1000, not {}", limits.nesting);
  if (limits.save_bytes > std::size_t{1} << 31) fail("the limit on a save's size must be at most 2 GiB");
}

void check_text_size(std::size_t size, const Limits& limits) {
  if (size > limits.save_bytes)
    fail(Code::too_large, "the save is larger than the limit of {} bytes, uncompressed", limits.save_bytes);
}

Graph read_text(std::string text, const Limits& limits, AnnexGraphs* annexes = nullptr) {
  check_text_size(text.size(), limits);
  if (text.empty()) fail(Code::damaged, "not a save: it is empty");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    fail(Code::damaged, "it is UTF-16 text; save it as UTF-8");
  const std::size_t size = without_byte_order_mark(text).size();
  const std::size_t start = text.size() - size;
  text.append(json_padding, '\0');
  return read_json(std::string_view(text).substr(start, size), limits.nesting, annexes);
}

/// Encodes what `write` puts out, as one frame.
template <typename Write>
Annex::Encoded encode_part(bool as_text, const Limits& limits, std::size_t reach, Write write) {
  Annex::Encoded part;
  Compressor compressor(reach);
  TextOutput out([&](std::string& piece, PieceEnd end) {
    check_text_size(part.text_size += piece.size(), limits);
    if (as_text) {
      part.bytes += piece;
    } else {
      compressor.add(piece, end);
    }
  });
  write(out);
  out.hand_on(PieceEnd::document);
  if (!as_text) part.bytes = compressor.take_frame();
  return part;
}

/// Where the document's first member after the header starts, if `text` reaches that far.
std::optional<std::size_t> end_of_header(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quoted) {
      at += c == '\\' ? 1 : 0;
      quoted = c != '"';
    } else if (c == ',' && depth == 1) {
      const std::string_view rest = text.substr(std::min(text.find('"', at), text.size()));
      if (rest.starts_with("\"host\"") || rest.starts_with("\"outline\"") || rest.starts_with("\"random\""))
        return at;
    } else {
      quoted = c == '"';
      depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
    }
  }
  return std::nullopt;
}

}  // namespace

const Annex::Encoded& Annex::encoded(bool as_text, int nesting) const {
  const std::lock_guard guard(mutex_);
  if (const auto known = encoded_.find({as_text, nesting}); known != encoded_.end()) return known->second;
  return encoded_[{as_text, nesting}] =
             encode_part(as_text, {.save_bytes = std::size_t{1} << 31}, 0, [&](TextOutput& out) {
               // It stands in a list, in the document.
               write_members(graph_, as_text, nesting - 2, out);
               out.put('}');
             });
}

std::string encode(const Graph& graph, bool as_text, const Limits& limits, const Annexes& annexes,
                   bool repeats_itself) {
  check_limits(limits);
  // What stands before each annex, and last the end.
  std::vector<std::string> joints = {""};
  for (const auto& [member, list] : annexes) {
    if (list.empty()) continue;
    joints.back() += fmt::format(",{}\"{}\":[", as_text ? "\n" : "", member);
    joints.insert(joints.end(), list.size() - 1, ",");
    joints.emplace_back("]");
  }
  joints.back() += as_text ? "\n}\n" : "}\n";
  auto joint = joints.begin();
  constexpr std::size_t usual_value_size = 16;
  Annex::Encoded whole = encode_part(
      as_text, limits, repeats_itself ? graph.value_count() * usual_value_size / 2 : 0, [&](TextOutput& out) {
        write_members(graph, as_text, limits.nesting, out);
        out.put(*joint++);
      });
  const auto add = [&](const Annex::Encoded& part) {
    check_text_size(whole.text_size += part.text_size, limits);
    whole.bytes += part.bytes;
  };
  for (const auto& entry : annexes) {
    for (const Annex* annex : entry.second) {
      add(annex->encoded(as_text, limits.nesting));
      add({as_text ? *joint : compress_short(*joint), joint->size()});
      ++joint;
    }
  }
  return std::move(whole.bytes);
}

Graph decode(std::string_view bytes, const Limits& limits, AnnexGraphs* annexes) {
  check_limits(limits);
  std::string text;
  // Room that is never written costs no memory, and growing would copy.
  reserve_large(text,
                std::min(bytes.size() * (is_compressed(bytes) ? 16 : 1), limits.save_bytes) + json_padding);
  if (!is_compressed(bytes)) return read_text(std::move(text.append(bytes)), limits, annexes);
  {
    Decompressor decompressor;
    decompressor.add(bytes, text, limits.save_bytes);
    check_text_size(text.size(), limits);
    if (!decompressor.is_whole()) fail(Code::damaged, "the save is damaged: it is cut short");
  }
  return read_text(std::move(text), limits, annexes);
}

Graph decode_header(std::istream& file, const Limits& limits) {
  check_limits(limits);
  std::string bytes;
  std::string text;
  Decompressor decompressor;
  bool looking = true;
  for (std::size_t step = 512; file; step *= 2) {
    const std::size_t known = bytes.size();
    bytes.resize(known + step);
    file.read(bytes.data() + known, static_cast<std::streamsize>(step));
    bytes.resize(known + static_cast<std::size_t>(file.gcount()));
    check_text_size(std::max(bytes.size(), text.size()), limits);
    if (!looking) continue;
    if (is_compressed(bytes))
      decompressor.add(std::string_view(bytes).substr(known), text, limits.save_bytes);
    const std::string& seen = is_compressed(bytes) ? text : bytes;
    const auto end = end_of_header(seen);
    if (!end) continue;
    looking = false;
    // Another tool may have reordered the members, and a deep `info` continues further on.
    const std::string header = seen.substr(0, *end) + '}';
    if (!header.starts_with(R"({"format":)") && !header.starts_with("{\n  \"format\":")) continue;
    if (header.find("\"$ref\"") != std::string::npos || header.find("\"tick\"") == std::string::npos)
      continue;
    try {
      return read_text(header, limits);
    } catch (NewerFormat& newer) {
      newer.header = header;
      throw;
    }
  }
  return decode(bytes, limits);
}

bool is_whole(std::string_view bytes) {
  try {
    std::string text;
    if (!is_compressed(bytes)) return decode(bytes, {}).root.is_node();
    Decompressor decompressor;
    decompressor.add(bytes, text, std::size_t{1} << 31);
    // A file may be cut between two frames. Only the last of ours ends a line.
    return decompressor.is_whole() && (text.ends_with("}\n") || decode(bytes, {}).root.is_node());
  } catch (const Error&) {
    return false;
  }
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

}  // namespace moonstate::detail

#include "json/compression.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/fail.hpp"

namespace moonstate::detail {
namespace {

/// On game data, higher levels are slower and no smaller.
constexpr int compression_level = 1;

}  // namespace

Compressor::Compressor(std::size_t reach) : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, compression_level);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  if (reach == 0) return;
  // The `zstd` command reads no larger window without a flag.
  constexpr int least_window_log = 20, most_window_log = 27;
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_enableLongDistanceMatching, 1);
  ZSTD_CCtx_setParameter(
      context_.get(), ZSTD_c_windowLog,
      std::clamp(static_cast<int>(std::bit_width(reach)), least_window_log, most_window_log));
}

void Compressor::add(std::string& piece, PieceEnd end) {
  if (working_.valid()) working_.get();
  piece_.swap(piece);
  if (end != PieceEnd::anywhere) return compress(end);
  working_ = std::async(std::launch::async | std::launch::deferred, [this] { compress(PieceEnd::anywhere); });
}

void Compressor::compress(PieceEnd end) {
  const auto directive = end == PieceEnd::document ? ZSTD_e_end
                         : end == PieceEnd::header ? ZSTD_e_flush
                                                   : ZSTD_e_continue;
  ZSTD_inBuffer input{piece_.data(), piece_.size(), 0};
  std::vector<char> block(ZSTD_CStreamOutSize());
  for (bool done = false; !done;) {
    ZSTD_outBuffer output{block.data(), block.size(), 0};
    const std::size_t left = ZSTD_compressStream2(context_.get(), &output, &input, directive);
    if (ZSTD_isError(left) != 0) fail("cannot compress the save: {}", ZSTD_getErrorName(left));
    frame_.append(block.data(), output.pos);
    done = end != PieceEnd::anywhere ? left == 0 : input.pos == input.size;
  }
}

std::string compress_short(std::string_view text) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(text.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), text.data(), text.size());
  if (ZSTD_isError(size) != 0) fail("cannot compress the save: {}", ZSTD_getErrorName(size));
  return frame.erase(size);
}

bool is_compressed(std::string_view bytes) {
  // A skippable frame, with which pzstd starts, has one of 16 magic numbers.
  const bool is_skippable =
      bytes.size() >= 4 && (bytes[0] & 0xf0) == 0x50 && bytes.substr(1, 3) == "\x2a\x4d\x18";
  return is_skippable || bytes.starts_with("\x28\xb5\x2f\xfd");
}

Decompressor::Decompressor() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
  // Only as much of a window is touched as has been decompressed, which the limit on a save's size bounds.
  ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                         ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
}

void Decompressor::add(std::string_view input, std::string& text, std::size_t enough) {
  ZSTD_inBuffer in{input.data(), input.size(), 0};
  std::vector<char> block(ZSTD_DStreamOutSize());
  for (bool more = !input.empty(); more && text.size() <= enough;) {
    ZSTD_outBuffer out{block.data(), block.size(), 0};
    const std::size_t left = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(left) != 0) fail(Code::damaged, "the save is damaged: {}", ZSTD_getErrorName(left));
    text.append(block.data(), out.pos);
    whole_ = left == 0;
    more = in.pos < in.size || (out.pos == out.size && !whole_);
  }
}

}  // namespace moonstate::detail

#pragma once

#include <zstd.h>

#include <future>
#include <memory>
#include <string>
#include <string_view>

#include "json/text_output.hpp"

namespace moonstate::detail {

/// Makes one zstd frame with a checksum. A piece is compressed on another thread while the next is written.
class Compressor {
 public:
  /// Unless it is 0, `reach` is how many bytes back it must find a repeat.
  explicit Compressor(std::size_t reach);

  /// Takes the piece, and leaves a spare string in its place.
  void add(std::string& piece, PieceEnd end);
  std::string take_frame() { return std::move(frame_); }

 private:
  void compress(PieceEnd end);

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_;
  std::string piece_;
  std::string frame_;
  // Last, so that it is waited for before the rest is destroyed.
  std::future<void> working_;
};

/// One frame with a checksum, without the cost of a Compressor.
std::string compress_short(std::string_view text);

bool is_compressed(std::string_view bytes);

/// Decompresses piece by piece.
class Decompressor {
 public:
  Decompressor();
  /// Appends to `text` what `input` holds, and stops early once `text` is longer than `enough`.
  void add(std::string_view input, std::string& text, std::size_t enough);
  /// Whether the input so far ended with a whole frame.
  bool is_whole() const { return whole_; }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_;
  bool whole_ = false;
};

}  // namespace moonstate::detail

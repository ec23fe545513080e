#pragma once

#include <iconv.h>

#include <matchstick/kernels/scalar.hpp>

#include "core/src/support/files.hpp"

namespace matchstick::detail {

inline constexpr std::size_t max_row_bytes = std::size_t{1} << 24;

/// Reads a file's lines as UTF-8. It can go back to the first line until `forget` is called.
class Lines {
 public:
  Lines(InputFile file, std::string encoding);

  const std::string& source() const { return file_.name(); }
  const std::string& encoding() const { return encoding_; }
  /// The next line with its line end, which stays valid until the next call. Empty at the end.
  std::string_view next();
  /// The number of the latest line, from 1.
  Index number() const { return number_; }
  void rewind() { position_ = number_ = 0; }
  void forget() { remembers_ = false; }

 private:
  bool decode_more();

  InputFile file_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::string undecoded_;
  std::string decoded_;  ///< the room that iconv writes to
  std::string text_;
  std::size_t position_ = 0;
  Index number_ = 0;
  bool remembers_ = true;
  bool at_invalid_bytes_ = false;
};

}  // namespace matchstick::detail

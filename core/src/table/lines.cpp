#include "core/src/table/lines.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "core/src/support/text.hpp"

namespace matchstick::detail {

Lines::Lines(InputFile file, std::string encoding)
    : file_(std::move(file)), encoding_(std::move(encoding)) {
  iconv_t decoder = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
    reject("data.encoding: {} is unknown; `iconv --list` has the names", in_quotes(encoding_));
  }
  decoder_.reset(decoder);
}

bool Lines::decode_more() {
  if (at_invalid_bytes_) {
    reject(R"({} line {}: is not {} text; set data.encoding, such as to "cp1252" or "utf-16")",
           source(), number_ + 1, encoding_);
  }
  if (!remembers_) text_.erase(0, std::exchange(position_, 0));
  constexpr std::size_t chunk = 1U << 15;
  const std::size_t held = undecoded_.size();
  undecoded_.resize(held + chunk);
  undecoded_.resize(held + file_.read(undecoded_.data() + held, chunk));

  std::size_t in_left = undecoded_.size();
  decoded_.resize(std::max(decoded_.size(), 4 * in_left + 16));
  std::size_t out_left = decoded_.size();
  // At the end, a null input makes iconv give the letter that it held back in case of an accent.
  char* in = undecoded_.empty() ? nullptr : undecoded_.data();
  char* out = decoded_.data();
  const bool stopped = iconv(decoder_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX;
  at_invalid_bytes_ =
      stopped && (errno == EILSEQ || (errno == EINVAL && undecoded_.size() == held));
  text_.append(decoded_.data(), out);
  undecoded_.erase(0, undecoded_.size() - in_left);
  return in != nullptr || out != decoded_.data();
}

std::string_view Lines::next() {
  std::size_t length = 0;
  const auto rest = [&] { return std::string_view(text_).substr(position_ + length); };
  do {
    length += std::strcspn(text_.c_str() + position_ + length, "\r\n");
    if (length > max_row_bytes) {
      reject("{} line {}: is longer than the limit of {} MiB", source(), number_ + 1,
             max_row_bytes >> 20);
    }
  } while ((rest().empty() || (rest() == "\r" && !at_invalid_bytes_)) && decode_more());
  if (rest().starts_with('\0')) {
    reject("{} line {}: has a NUL byte, so it is not {} text, NPY or IDX; see data.encoding",
           source(), number_ + 1, encoding_);
  }
  length += rest().starts_with("\r\n") ? 2 : rest().empty() ? 0 : 1;
  std::string_view line = std::string_view(text_).substr(position_, length);
  position_ += length;
  take_prefix(line, {"\ufeff"});  // Files that were joined have a byte-order mark each.
  number_ += line.empty() ? 0 : 1;
  return line;
}

}  // namespace matchstick::detail

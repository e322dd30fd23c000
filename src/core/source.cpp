#include "core/source.hpp"

#include <algorithm>
#include <bit>

#include "core/text.hpp"

namespace whereon {

static_assert(std::endian::native == std::endian::little);

void Source::require(std::uint64_t offset, std::uint64_t length) const {
  if (offset <= size_ && length <= size_ - offset) return;
  throw Malformed(strf("it is truncated after {}", count_of(size_, "byte")),
                  std::max({offset, length, offset + length}));
}

std::string_view Source::view(std::uint64_t offset, std::uint64_t length) {
  constexpr std::uint64_t kWindow = 8192;
  require(offset, length);
  if (offset < window_start_ || offset + length > window_start_ + window_.size()) {
    window_ = {};
    buffer_.resize(std::max(length, std::min(kWindow, size_ - offset)));
    read_(offset, buffer_);
    window_ = buffer_;
    window_start_ = offset;
  }
  return {reinterpret_cast<const char*>(window_.data()) + (offset - window_start_), length};
}

std::string_view Source::view_up_to(std::uint64_t offset, std::uint64_t length) {
  require(offset, 0);
  return view(offset, std::min(length, size_ - offset));
}

}  // namespace whereon

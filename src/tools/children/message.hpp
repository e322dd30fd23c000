#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <whereon/settings.hpp>
#include <whereon/tensor.hpp>
#include <whereon/timeline.hpp>
#include "core/json.hpp"

namespace whereon {
WHEREON_JSON_FIELDS(NodeSpan, name, op, provider, start, seconds, thread)
WHEREON_JSON_FIELDS(Timeline, spans, is_averaged, runs, seconds, report)
}  // namespace whereon

namespace whereon::tools {

/// What a parent and its child say to each other. Both are the same build, so this is no format.
struct Message {
  Json body = Json::object();
  Tensors tensors{};
};

/// A path need not be UTF-8, as JSON's text must.
Json encode_path(const fs::path& path);
fs::path decode_path(const Json& encoded);
Json encode_settings(Settings settings);
Settings decode_settings(const Json& encoded);

/// A message is sent after its length, which takes this many bytes.
inline constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);

/// With the length.
std::string encode(const Message& message);
std::uint64_t length_in(std::string_view start);
/// Without it.
Message decode(std::string_view bytes);

/// The hidden command that makes a process one.
inline constexpr std::string_view kChildCommand = "child";

/// Set in each child, to "program" or "person": the parent's `Caller`.
inline constexpr const char* kChildVariable = "_WHEREON_CHILD_OF";

/// Answers messages until the parent goes. A message's "do" names a method of `Server` in
/// serve.cpp; the answer has its results, or an "error".
void serve();

}  // namespace whereon::tools

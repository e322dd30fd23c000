// Takes the place of src/settings/toml.cpp: no crate carries toml++, so Rust's own parser reads it.
#include "settings/keys.hpp"

// Gives JSON and returns true, or else gives what is wrong.
extern "C" bool whereon_rust_toml(const char* text, std::size_t size, void* context,
                                  void (*give)(void* context, const char* text, std::size_t size));

whereon::Settings whereon::Settings::from_toml(std::string_view text) {
  const std::string decoded = decode_text(std::string(text));
  std::string answer;
  const auto give = [](void* context, const char* data, std::size_t size) {
    static_cast<std::string*>(context)->assign(data, size);
  };
  if (whereon_rust_toml(decoded.data(), decoded.size(), &answer, give)) return from_json(answer);
  throw Error(ErrorCode::config, "not valid TOML", {answer},
              {"text needs quotes, as in device = \"cuda\"; a Windows path needs single quotes"});
}

#pragma once

#include <whereon/whereon.h>

#include <whereon/whereon.hpp>

#include "core/files.hpp"
#include "core/format.hpp"

struct whereon_error {
  whereon::ErrorCode code;
  std::string text;
  std::string json;
  bool is_cancelled = false;
};

// What all of the C functions need: arguments checked, and exceptions turned into errors.
namespace whereon::capi {

// Stands for an error that there was no memory to describe; it is never freed.
inline whereon_error* out_of_memory() noexcept {
  static whereon_error error{ErrorCode::inference, {}, {}};
  return &error;
}

template <class Work>
whereon_error* guarded(const Work& work) noexcept {
  try {
    try {
      work();
      return nullptr;
    } catch (const Error&) {
      throw;
    } catch (const std::exception& other) {
      throw Error(ErrorCode::inference, "unexpected failure", {other.what()});
    }
  } catch (const Error& error) {
    try {
      return new whereon_error{error.code(), error.what(), error.to_json(),
                               dynamic_cast<const Cancelled*>(&error) != nullptr};
    } catch (...) {
      return out_of_memory();
    }
  } catch (...) {
    return out_of_memory();
  }
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(ErrorCode::config, strf("{} is NULL", name));
  return pointer;
}

template <class T>
std::span<T> given(T* pointer, std::size_t count, const char* name) {
  return {count == 0 ? pointer : given(pointer, name), count};
}

inline Settings read_settings(const char* json) {
  return json != nullptr && *json != '\0' ? Settings::from_json(json) : Settings();
}

inline std::unique_ptr<char[]> copy_of(const std::string& text) {
  auto copy = std::make_unique<char[]>(text.size() + 1);
  text.copy(copy.get(), text.size());
  return copy;
}

template <class Make>
whereon_error* give_json(char** json, const Make& make) noexcept {
  return guarded([&] {
    given(json, "json");
    *json = copy_of(make().to_json()).release();
  });
}

/// `locations` may be null.
Tensors borrow_all(const whereon_tensor* views, std::size_t count,
                   const whereon_location* locations = nullptr);

}  // namespace whereon::capi

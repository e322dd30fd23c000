#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <whereon/whereon.hpp>

#include "../fakes/portable.hpp"
#include "core/files.hpp"
#include "os/library.hpp"

namespace whereon::test {

inline fs::path fake(std::string_view name) { return fs::path(FAKES_DIR) / os::library_file(name); }

inline fs::path model_path(const std::string& name) {
  return fs::path(DATA_DIR) / "test-models" / name;
}

inline Tensor floats(std::vector<float> values) {
  const auto size = static_cast<std::int64_t>(values.size());
  return {std::move(values), {size}};
}

template <class T>
std::vector<T> values_of(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

/// Whether `action` throws an error of `code` whose text has `words`.
template <class Action>
testing::AssertionResult fails(ErrorCode code, const std::string& words, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << to_string(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// Sets a variable until it goes out of scope.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    set_variable(name, value.c_str());
  }
  Variable(const char* name, const std::same_as<fs::path> auto& path)
      : Variable(name, utf8(path)) {}
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { set_variable(name_, nullptr); }

 private:
  const char* name_;
};

/// A folder that is removed when it goes out of scope.
class Scratch {
 public:
  Scratch() {
    path = fs::temp_directory_path() / ("whereon-" + std::to_string(std::random_device()()));
    fs::create_directory(path);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  void write(const fs::path& name, const std::string& text) const {
    fs::create_directories((path / name).parent_path());
    std::ofstream(path / name, std::ios::binary) << text;
  }

  fs::path path;
};

inline std::vector<std::byte> bytes_of(const fs::path& file) {
  std::vector<std::byte> bytes(fs::file_size(file));
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

}  // namespace whereon::test

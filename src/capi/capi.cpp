#include <whereon/whereon.h>

#include <cstring>

#include <whereon/whereon.hpp>

#include "core/files.hpp"
#include "core/format.hpp"

using namespace whereon;

struct whereon_error {
  ErrorCode code;
  std::string text;
  std::string json;
};

struct whereon_session {
  Session session;
};

struct whereon_outputs {
  Tensors tensors;
  std::vector<std::vector<whereon_text>> texts{};
  std::vector<whereon_tensor> views{};
};

namespace {

// Stands for an error that there was no memory to describe; it is never freed.
whereon_error* out_of_memory() noexcept {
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
      return new whereon_error{error.code(), error.what(), error.to_json()};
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

Settings read_settings(const char* json) {
  return json != nullptr && *json != '\0' ? Settings::from_json(json) : Settings();
}

template <class Make>
whereon_error* give_json(char** json, const Make& make) noexcept {
  return guarded([&] {
    given(json, "json");
    const std::string text = make().to_json();
    *json =
        static_cast<char*>(std::memcpy(new char[text.size() + 1], text.c_str(), text.size() + 1));
  });
}

Tensors borrow_all(const whereon_tensor* views, std::size_t count) {
  Tensors tensors;
  for (const whereon_tensor& view : given(views, count, "the list of tensors")) {
    const auto sizes = given(view.shape, view.rank, "a tensor's shape");
    Shape shape(sizes.begin(), sizes.end());
    const char* name = given(view.name, "a tensor's name");
    if (view.dtype != WHEREON_STRING) {
      tensors.add(name, Tensor::borrow(static_cast<DType>(view.dtype), std::move(shape), view.data,
                                       view.size_bytes));
      continue;
    }
    std::vector<std::string> strings;
    for (const auto& text : given(static_cast<const whereon_text*>(view.data),
                                  view.size_bytes / sizeof(whereon_text), "a tensor's data")) {
      const auto characters = given(text.data, text.size, "a string");
      strings.emplace_back(characters.begin(), characters.end());
    }
    tensors.add(name, {std::move(strings), std::move(shape)});
  }
  return tensors;
}

void add_views(whereon_outputs& outputs) {
  for (auto& [name, tensor] : outputs.tensors) {
    whereon_tensor view{name.c_str(),          static_cast<std::int32_t>(tensor.dtype()),
                        tensor.shape().size(), tensor.shape().data(),
                        tensor.mutable_data(), tensor.size_bytes()};
    if (tensor.dtype() == DType::string) {
      auto& texts = outputs.texts.emplace_back();
      for (const auto& text : tensor.values<std::string>())
        texts.push_back({text.c_str(), text.size()});
      view.data = texts.data();
      view.size_bytes = texts.size() * sizeof(whereon_text);
    }
    outputs.views.push_back(view);
  }
}

}  // namespace

const char* whereon_version() {
  return version().data();
}  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal

int whereon_error_code(const whereon_error* error) {
  return error != nullptr ? static_cast<int>(error->code) : 0;
}

const char* whereon_error_text(const whereon_error* error) {
  if (error == out_of_memory()) return "out of memory";
  return error != nullptr ? error->text.c_str() : "";
}

const char* whereon_error_json(const whereon_error* error) {
  if (error == out_of_memory()) {
    return R"({"error": {"code": "inference", "message": "out of memory", "causes": [], "hints": []}})";
  }
  return error != nullptr ? error->json.c_str() : "null";
}

void whereon_error_free(whereon_error* error) {
  if (error != out_of_memory()) delete error;
}

whereon_error* whereon_session_open(const char* path, const char* settings,
                                    whereon_session** session) {
  return guarded([&] {
    given(session, "session");
    *session =
        new whereon_session{Session::open(to_path(given(path, "path")), read_settings(settings))};
  });
}

whereon_error* whereon_session_open_bytes(const void* bytes, size_t size, const char* settings,
                                          whereon_session** session) {
  return guarded([&] {
    given(session, "session");
    const ModelBytes model{given(static_cast<const std::byte*>(bytes), size, "bytes")};
    *session = new whereon_session{Session::open(model, read_settings(settings))};
  });
}

void whereon_session_free(whereon_session* session) { delete session; }

whereon_error* whereon_session_run(const whereon_session* session, const whereon_tensor* inputs,
                                   size_t input_count, const char* const* names, size_t name_count,
                                   whereon_outputs** outputs) {
  return guarded([&] {
    given(outputs, "outputs");
    RunOptions options;
    for (const char* name : given(names, name_count, "names"))
      options.outputs.emplace_back(given(name, "a name"));
    auto result = std::make_unique<whereon_outputs>();
    result->tensors =
        given(session, "session")->session.run(borrow_all(inputs, input_count), options);
    add_views(*result);
    *outputs = result.release();
  });
}

whereon_error* whereon_session_run_into(const whereon_session* session,
                                        const whereon_tensor* inputs, size_t input_count,
                                        const whereon_tensor* outputs, size_t output_count) {
  return guarded([&] {
    Tensors buffers = borrow_all(outputs, output_count);
    for (const auto& [name, tensor] : buffers) {
      if (tensor.dtype() == DType::string)
        throw Error(ErrorCode::input, strf("the strings of {} need whereon_session_run", name));
    }
    given(session, "session")->session.run_into(borrow_all(inputs, input_count), buffers);
  });
}

size_t whereon_outputs_count(const whereon_outputs* outputs) {
  return outputs != nullptr ? outputs->views.size() : 0;
}

const whereon_tensor* whereon_outputs_at(const whereon_outputs* outputs, size_t index) {
  return index < whereon_outputs_count(outputs) ? &outputs->views[index] : nullptr;
}

void whereon_outputs_free(whereon_outputs* outputs) { delete outputs; }

whereon_error* whereon_session_report(const whereon_session* session, char** json) {
  return give_json(json, [&] { return given(session, "session")->session.report(); });
}

whereon_error* whereon_session_model(const whereon_session* session, char** json) {
  return give_json(json, [&] { return given(session, "session")->session.model(); });
}

whereon_error* whereon_info(const char* settings, char** json) {
  return give_json(json, [&] { return info(read_settings(settings)); });
}

whereon_error* whereon_plan(const char* settings, const char* host, char** json) {
  return give_json(json, [&] {
    return plan(read_settings(settings), host != nullptr ? Host::from_json(host) : Host::current());
  });
}

whereon_error* whereon_register_providers(const OrtApiBase* runtime, OrtSessionOptions* options,
                                          const char* settings, char** json) {
  return give_json(json, [&] {
    return register_providers(*given(runtime, "runtime"), given(options, "options"),
                              read_settings(settings));
  });
}

void whereon_json_free(char* json) { delete[] json; }

whereon_error* whereon_set_log_sink(whereon_log_sink sink, void* context) {
  return guarded([&] {
    if (sink == nullptr) return set_log_sink({});
    set_log_sink([=](Level level, std::string_view message) {
      sink(context, static_cast<int>(level), std::string(message).c_str());
    });
  });
}

#include <whereon/whereon.h>

#include <whereon/whereon.hpp>

#include "core/files.hpp"
#include "core/format.hpp"
#include "tools/json_calls.hpp"

using namespace whereon;

struct whereon_error {
  ErrorCode code;
  std::string text;
  std::string json;
  bool is_cancelled = false;
};

struct whereon_cancellation {
  Cancellation cancellation;
};

struct whereon_session {
  Session session;
};

struct whereon_outputs {
  Tensors tensors;
  std::vector<std::vector<whereon_text>> texts{};
  std::vector<std::vector<whereon_tensor>> items{};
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

Settings read_settings(const char* json) {
  return json != nullptr && *json != '\0' ? Settings::from_json(json) : Settings();
}

RunOptions limits_of(double seconds, const whereon_cancellation* cancellation) {
  RunOptions options;
  if (seconds != 0) options.time_limit = seconds;
  if (cancellation != nullptr) options.cancellation = cancellation->cancellation;
  return options;
}

Host read_host(const char* json) {
  return json != nullptr ? Host::from_json(json) : Host::current();
}

std::unique_ptr<char[]> copy_of(const std::string& text) {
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

Tensor borrow_value(const whereon_tensor& view, int depth = 0) {
  constexpr int kDeepest = 8;
  if (view.dtype == WHEREON_NONE) return {};
  if (view.dtype == WHEREON_SEQUENCE || view.dtype == WHEREON_MAP) {
    if (depth == kDeepest) throw Error(ErrorCode::input, "a value is nested too deeply");
    std::vector<Tensor> items;
    for (const auto& item : given(static_cast<const whereon_tensor*>(view.data),
                                  view.size_bytes / sizeof(whereon_tensor), "a value's items"))
      items.push_back(borrow_value(item, depth + 1));
    if (view.dtype == WHEREON_SEQUENCE) return Tensor::sequence(std::move(items));
    if (items.size() != 2)
      throw Error(ErrorCode::input, "a map has two items: its keys and its values");
    return Tensor::map(items[0], items[1]);
  }
  const auto sizes = given(view.shape, view.rank, "a tensor's shape");
  Shape shape(sizes.begin(), sizes.end());
  if (view.dtype != WHEREON_STRING)
    return Tensor::borrow(static_cast<DType>(view.dtype), std::move(shape), view.data,
                          view.size_bytes);
  std::vector<std::string> strings;
  for (const auto& text : given(static_cast<const whereon_text*>(view.data),
                                view.size_bytes / sizeof(whereon_text), "a tensor's data")) {
    const auto characters = given(text.data, text.size, "a string");
    strings.emplace_back(characters.begin(), characters.end());
  }
  return {std::move(strings), std::move(shape)};
}

Tensors borrow_all(const whereon_tensor* views, std::size_t count) {
  Tensors tensors;
  for (const whereon_tensor& view : given(views, count, "the list of tensors"))
    tensors.add(given(view.name, "a tensor's name"), borrow_value(view));
  return tensors;
}

// `outputs` keeps what the view points to.
whereon_tensor view_of(const char* name, const Tensor& tensor, whereon_outputs& outputs) {
  whereon_tensor view{name,
                      static_cast<std::int32_t>(tensor.dtype()),
                      tensor.shape().size(),
                      tensor.shape().data(),
                      const_cast<void*>(tensor.data()),
                      tensor.size_bytes()};
  if (tensor.dtype() == DType::string) {
    auto& texts = outputs.texts.emplace_back();
    for (const auto& text : tensor.values<std::string>())
      texts.push_back({text.c_str(), text.size()});
    view.data = texts.data();
    view.size_bytes = texts.size() * sizeof(whereon_text);
  } else if (tensor.kind() == Tensor::Kind::sequence || tensor.kind() == Tensor::Kind::map) {
    std::vector<whereon_tensor> items;
    for (const Tensor& item : tensor.items()) items.push_back(view_of("", item, outputs));
    view.dtype = tensor.kind() == Tensor::Kind::map ? WHEREON_MAP : WHEREON_SEQUENCE;
    view.size_bytes = items.size() * sizeof(whereon_tensor);
    view.data = outputs.items.emplace_back(std::move(items)).data();
  }
  return view;
}

whereon_error* give_result_of(const char* tool, const whereon_job* job, char** json,
                              char** html = nullptr) noexcept {
  return guarded([&] {
    given(json, "json");
    std::string page;
    tools::JsonCall call{.settings = read_settings(given(job, "job")->settings), .html = &page};
    if (job->model != nullptr) call.model = to_path(job->model);
    if (job->options != nullptr && *job->options != '\0')
      call.options = parse_json(job->options, ErrorCode::config);
    for (const auto& [tensors, count] : given(job->inputs, job->input_count, "inputs"))
      call.inputs.push_back(borrow_all(tensors, count));
    for (const auto& [tensors, count] : given(job->expected, job->expected_count, "expected"))
      call.expected.push_back(borrow_all(tensors, count));
    // No `Error`, which a tool would take for one candidate's failure.
    struct Stopped : std::exception {};
    call.progress = [job](std::string_view doing, double done) {
      if (job->progress != nullptr &&
          job->progress(job->context, std::string(doing).c_str(), done) != 0)
        throw Stopped();
    };
    try {
      auto result = copy_of(tools::call_tool(tool, call));
      if (html != nullptr) *html = copy_of(page).release();
      *json = result.release();
    } catch (const Stopped&) {
      throw Cancelled(strf("{} was cancelled", tool), false);
    }
  });
}

}  // namespace

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a literal
const char* whereon_version() { return version().data(); }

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
  return whereon_session_run_limited(session, inputs, input_count, names, name_count, 0, nullptr,
                                     outputs);
}

whereon_error* whereon_session_run_limited(const whereon_session* session,
                                           const whereon_tensor* inputs, size_t input_count,
                                           const char* const* names, size_t name_count,
                                           double seconds, const whereon_cancellation* cancellation,
                                           whereon_outputs** outputs) {
  return guarded([&] {
    given(outputs, "outputs");
    RunOptions options = limits_of(seconds, cancellation);
    for (const char* name : given(names, name_count, "names"))
      options.outputs.emplace_back(given(name, "a name"));
    auto result = std::make_unique<whereon_outputs>();
    result->tensors =
        given(session, "session")->session.run(borrow_all(inputs, input_count), options);
    for (const auto& [name, tensor] : result->tensors)
      result->views.push_back(view_of(name.c_str(), tensor, *result));
    *outputs = result.release();
  });
}

whereon_error* whereon_session_run_into(const whereon_session* session,
                                        const whereon_tensor* inputs, size_t input_count,
                                        const whereon_tensor* outputs, size_t output_count) {
  return whereon_session_run_into_limited(session, inputs, input_count, outputs, output_count, 0,
                                          nullptr);
}

whereon_error* whereon_session_run_into_limited(const whereon_session* session,
                                                const whereon_tensor* inputs, size_t input_count,
                                                const whereon_tensor* outputs, size_t output_count,
                                                double seconds,
                                                const whereon_cancellation* cancellation) {
  return guarded([&] {
    Tensors buffers = borrow_all(outputs, output_count);
    for (const auto& [name, tensor] : buffers) {
      if (tensor.dtype() == DType::string)
        throw Error(ErrorCode::input, strf("the string output {} needs whereon_session_run", name));
    }
    given(session, "session")
        ->session.run_into(borrow_all(inputs, input_count), buffers,
                           limits_of(seconds, cancellation));
  });
}

int whereon_error_is_cancelled(const whereon_error* error) {
  return error != nullptr && error->is_cancelled ? 1 : 0;
}

whereon_error* whereon_cancellation_new(whereon_cancellation** cancellation) {
  return guarded([&] {
    given(cancellation, "cancellation");
    *cancellation = new whereon_cancellation;
  });
}

void whereon_cancellation_cancel(const whereon_cancellation* cancellation) {
  if (cancellation != nullptr) cancellation->cancellation.cancel();
}

void whereon_cancellation_free(whereon_cancellation* cancellation) { delete cancellation; }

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

whereon_error* whereon_session_stats(const whereon_session* session, char** json) {
  return give_json(json, [&] { return given(session, "session")->session.stats(); });
}

whereon_error* whereon_info(const char* settings, char** json) {
  return give_json(json, [&] { return info(read_settings(settings)); });
}

whereon_error* whereon_plan(const char* settings, const char* host, char** json) {
  return give_json(json, [&] { return plan(read_settings(settings), read_host(host)); });
}

whereon_error* whereon_plan_for(const char* model, const char* settings, const char* host,
                                char** json) {
  return give_json(json, [&] {
    return plan_for(to_path(given(model, "model")), read_settings(settings), read_host(host));
  });
}

whereon_error* whereon_inspect(const char* model, char** json) {
  return give_json(json, [&] { return inspect(to_path(given(model, "model"))); });
}

whereon_error* whereon_inspect_bytes(const void* bytes, size_t size, char** json) {
  return give_json(json, [&] {
    return inspect(ModelBytes{given(static_cast<const std::byte*>(bytes), size, "bytes")});
  });
}

whereon_error* whereon_doctor(const whereon_job* job, char** json) {
  return give_result_of("doctor", job, json);
}

whereon_error* whereon_bench(const whereon_job* job, char** json, char** html) {
  return give_result_of("bench", job, json, html);
}

whereon_error* whereon_profile(const whereon_job* job, char** json, char** html) {
  return give_result_of("profile", job, json, html);
}

whereon_error* whereon_verify(const whereon_job* job, char** json) {
  return give_result_of("verify", job, json);
}

whereon_error* whereon_tune(const whereon_job* job, char** json) {
  return give_result_of("tune", job, json);
}

whereon_error* whereon_derive(const whereon_job* job, char** json) {
  return give_result_of("derive", job, json);
}

whereon_error* whereon_warm_cache(const whereon_job* job, char** json) {
  return give_result_of("warm_cache", job, json);
}

whereon_error* whereon_list_cache(const whereon_job* job, char** json) {
  return give_result_of("list_cache", job, json);
}

whereon_error* whereon_clear_cache(const whereon_job* job, char** json) {
  return give_result_of("clear_cache", job, json);
}

whereon_error* whereon_stored_profile(const whereon_job* job, char** json) {
  return give_result_of("stored_profile", job, json);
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

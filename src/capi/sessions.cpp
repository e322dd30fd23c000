// whereon's sessions and their tensors.
#include "capi/support.hpp"

using namespace whereon;
using namespace whereon::capi;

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

std::vector<std::string> names_in(const char* const* names, std::size_t count) {
  std::vector<std::string> list;
  for (const char* name : given(names, count, "names")) list.emplace_back(given(name, "a name"));
  return list;
}

RunOptions options_of(const whereon_run& run) {
  RunOptions options{names_in(run.names, run.name_count),
                     names_in(run.keep_on_device, run.keep_count)};
  if (run.seconds != 0) options.time_limit = run.seconds;
  if (run.cancellation != nullptr) options.cancellation = run.cancellation->cancellation;
  return options;
}

Tensor located(Tensor tensor, const whereon_location& where) {
  using enum Location::Type;
  if (where.type == cpu) return tensor;
  for (const Location::Type type : {cuda, rocm, other, webgpu}) {
    if (where.type == type) return std::move(tensor).located_at({type, where.id});
  }
  throw Error(ErrorCode::input, strf("{} is not a type of device", where.type));
}

}  // namespace

Tensors capi::borrow_all(const whereon_tensor* views, std::size_t count,
                         const whereon_location* locations) {
  Tensors tensors;
  for (const whereon_tensor& view : given(views, count, "the list of tensors")) {
    tensors.add(given(view.name, "a tensor's name"), locations != nullptr
                                                         ? located(borrow_value(view), *locations++)
                                                         : borrow_value(view));
  }
  return tensors;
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
  const whereon_run run{inputs,  nullptr, input_count, names,       name_count,
                        nullptr, 0,       seconds,     cancellation};
  return whereon_session_run_with(session, &run, outputs);
}

whereon_error* whereon_session_run_with(const whereon_session* session, const whereon_run* run,
                                        whereon_outputs** outputs) {
  return guarded([&] {
    given(outputs, "outputs");
    const RunOptions options = options_of(*given(run, "run"));
    auto result = std::make_unique<whereon_outputs>();
    result->tensors =
        given(session, "session")
            ->session.run(borrow_all(run->inputs, run->input_count, run->input_locations), options);
    for (const auto& [name, tensor] : result->tensors) {
      result->views.push_back(view_of(name.c_str(), tensor, *result));
    }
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
  const whereon_run run{inputs,  nullptr, input_count, nullptr,     0,
                        nullptr, 0,       seconds,     cancellation};
  return whereon_session_run_into_with(session, &run, outputs, nullptr, output_count);
}

whereon_error* whereon_session_run_into_with(const whereon_session* session, const whereon_run* run,
                                             const whereon_tensor* outputs,
                                             const whereon_location* locations,
                                             size_t output_count) {
  return guarded([&] {
    Tensors buffers = borrow_all(outputs, output_count, locations);
    const RunOptions options = options_of(*given(run, "run"));
    for (const auto& [name, tensor] : buffers) {
      if (tensor.dtype() == DType::string)
        throw Error(ErrorCode::input, strf("the string output {} needs whereon_session_run", name));
    }
    given(session, "session")
        ->session.run_into(borrow_all(run->inputs, run->input_count, run->input_locations), buffers,
                           options);
  });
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

whereon_location whereon_outputs_location(const whereon_outputs* outputs, size_t index) {
  if (index >= whereon_outputs_count(outputs)) return {};
  const Location location =
      std::next(outputs->tensors.begin(), static_cast<std::ptrdiff_t>(index))->tensor.location();
  return {location.type, location.id};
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

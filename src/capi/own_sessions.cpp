// For applications that run ONNX Runtime themselves.
#include "capi/support.hpp"
#include "os/library.hpp"

using namespace whereon;
using namespace whereon::capi;

namespace {

SessionMaker maker_from(const whereon_session_maker& in_c) {
  SessionMaker maker{std::bind_front(given(in_c.make_options, "make_options"), in_c.context)};
  if (in_c.release_options != nullptr)
    maker.release_options = std::bind_front(in_c.release_options, in_c.context);
  if (in_c.release_session != nullptr)
    maker.release_session = std::bind_front(in_c.release_session, in_c.context);
  if (in_c.create == nullptr) return maker;
  maker.create = [in_c](OrtSessionOptions* options, const std::optional<fs::path>& file,
                        std::span<const std::byte> bytes, OrtSession** session) {
    return in_c.create(in_c.context, options, file ? whereon::utf8(*file).c_str() : nullptr,
                       bytes.data(), bytes.size(), session);
  };
  return maker;
}

template <class GetModel>
whereon_error* give_own_session(const OrtApiBase* runtime, const GetModel& model,
                                const whereon_session_maker* maker, const char* settings,
                                OrtSession** session, char** json) noexcept {
  return give_json(json, [&] {
    given(session, "session");
    OwnSession own = open_own_session(*given(runtime, "runtime"), model(),
                                      maker_from(*given(maker, "maker")), read_settings(settings));
    *session = own.session;
    return std::move(own.report);
  });
}

}  // namespace

whereon_error* whereon_open_own_session(const OrtApiBase* runtime, const char* path,
                                        const whereon_session_maker* maker, const char* settings,
                                        OrtSession** session, char** json) {
  return give_own_session(
      runtime, [&] { return to_path(given(path, "path")); }, maker, settings, session, json);
}

whereon_error* whereon_open_own_session_bytes(const OrtApiBase* runtime, const void* bytes,
                                              size_t size, const whereon_session_maker* maker,
                                              const char* settings, OrtSession** session,
                                              char** json) {
  return give_own_session(
      runtime,
      [&] { return ModelBytes{given(static_cast<const std::byte*>(bytes), size, "bytes")}; }, maker,
      settings, session, json);
}

whereon_error* whereon_register_providers(const OrtApiBase* runtime, OrtSessionOptions* options,
                                          const char* settings, char** json) {
  return give_json(json, [&] {
    return register_providers(*given(runtime, "runtime"), given(options, "options"),
                              read_settings(settings));
  });
}

whereon_error* whereon_link_runtime(const OrtApiBase* runtime) {
  return guarded([&] { link_runtime(*given(runtime, "runtime")); });
}

whereon_error* whereon_runtime_holding(const void* address, const OrtApiBase** runtime) {
  return guarded([&] {
    const fs::path file = os::module_holding(given(address, "address"));
    const auto entry = os::Library::open(file).function<const OrtApiBase*()>("OrtGetApiBase");
    if (entry == nullptr)
      throw Error(ErrorCode::unavailable,
                  strf("{} is not ONNX Runtime's library", whereon::utf8(file)));
    *given(runtime, "runtime") = entry();
  });
}

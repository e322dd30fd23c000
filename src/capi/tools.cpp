// The questions that open no session, and the tools.
#include "capi/support.hpp"
#include "tools/json_calls.hpp"

using namespace whereon;
using namespace whereon::capi;

namespace {

Host read_host(const char* json) {
  return json != nullptr ? Host::from_json(json) : Host::current();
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

whereon_error* whereon_serve_tools() { return guarded(serve_tools); }

#pragma once

#include <whereon/host.hpp>
#include <whereon/report.hpp>

#include "core/files.hpp"
#include "core/text.hpp"
#include "core/tuning_fields.hpp"
#include "tools/words/sheet.hpp"

// A report as people read it, in the command and in Python, and the phrases that it is made of.
namespace whereon::tools {

inline constexpr const char* kBatchDependent = "a row's result depends on the rest of its batch";

/// `host` explains the number of threads.
std::string summary(const Report& report, const Host& host, bool may_colour = true);

/// "nodes on cpu (1); fp32; ONNX Runtime 1.32.0".
std::string summary_line(const Report& report);

/// "fp32", or "int8, dynamically quantised". Empty for no model, or one without such weights.
std::optional<std::string> form_text(const Report& report);

/// Relative to the working directory where it lies below that.
std::string short_path(const fs::path& path);
std::string model_line(const std::optional<fs::path>& path, const std::optional<std::string>& form,
                       std::uint64_t size);
std::string entries_text(const Entries& entries);

/// "ONNX Runtime 1.32.0, bundled".
std::string runtime_text(const std::string& backend, const RuntimeReport& runtime);

/// "2  (container quota; the host has 64)".
std::string threads_text(std::optional<int> threads, const std::string& decided_by,
                         const std::string& policy, const Cpus& cpus);

template <class Stage>
void add_settings(Sheet& sheet, const RuntimeSettings<Stage>& settings, const Cpus& cpus) {
  sheet.add("threads",
            threads_text(settings.intra_threads, settings.threads_decided_by.value_or(""),
                         settings.policy, cpus));
  std::vector<std::string> pieces{"policy " + settings.policy};
  const auto add = [&](std::string_view name, const auto& value) {
    if (value) pieces.push_back(strf("{} {}", name, *value));
  };
  add("precision", settings.precision);
  add("opt_level", settings.opt_level);
  for_each_runtime_setting(add, settings);
  if (!settings.session_options.empty()) pieces.push_back(entries_text(settings.session_options));
  sheet.add("settings", join(pieces));
}

}  // namespace whereon::tools

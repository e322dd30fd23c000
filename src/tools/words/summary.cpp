#include "tools/words/summary.hpp"

#include "accuracy/bounds.hpp"
#include "registry/backends.hpp"

namespace whereon::tools {
namespace {

using Tone = Sheet::Tone;

constexpr std::size_t kOperatorsShown = 4;

std::string nodes_text(const Placement& placement, const std::string& provider) {
  std::size_t total = 0;
  for (const auto& share : placement) total += share.nodes;
  const auto share = std::ranges::find(placement, provider, &ProviderNodes::provider);
  if (share == placement.end()) return "no nodes";
  if (share->pieces && !share->ops) return count_of(*share->pieces, "compiled piece");
  if (share == placement.begin()) return strf("{} of {}", share->nodes, count_of(total, "node"));
  return strf("{}{}{}", count_of(share->nodes, "node"), share->ops ? ": " : "",
              share->describe_ops(kOperatorsShown));
}

void add_providers(Sheet& sheet, const Report& report) {
  const Placement* placement =
      report.model && report.model->placement ? &*report.model->placement : nullptr;
  Table active;
  Table skipped;
  for (const auto& provider : report.providers) {
    if (provider.failure) {
      skipped.push_back({provider.name, provider.failure->causes.front()});
      continue;
    }
    std::string device = provider.device.name.value_or("");
    if (provider.device.software == true) device += device.empty() ? "(software)" : " (software)";
    active.push_back(
        {provider.name, device, placement != nullptr ? nodes_text(*placement, provider.name) : ""});
  }
  if (active.empty()) sheet.add("active", "none", Tone::bad);
  // Without a placement it is not known which of several providers computed.
  const bool proven = report.model && (placement != nullptr || active.size() == 1);
  sheet.add_table(proven ? "ran on" : "active", active, Tone::good);
  sheet.add_table("skipped", skipped, Tone::bad);
}

std::string output_text(const OutputReport& output) {
  if (!output.shape) return output.dtype;
  std::vector<std::string> sizes;
  for (const auto& size : *output.shape) sizes.push_back(size ? strf("{}", *size) : "?");
  return strf("{}[{}]", output.dtype, join(sizes, ","));
}

std::string expected_text(const ExpectedOutputsReport& expected) {
  const std::string file = short_path(expected.file);
  if (expected.cases_run == 0) return strf("the same fingerprint as in {}", file);
  return strf("within {:.2g} of {}, in {}", expected.absolute_error.value_or(0), file,
              count_of(expected.cases_run, "case"));
}

}  // namespace

std::string short_path(const fs::path& path) {
  std::error_code ignored;
  const fs::path relative = path.lexically_relative(fs::current_path(ignored));
  return utf8(relative.empty() || *relative.begin() == ".." ? path : relative);
}

std::string model_line(const std::optional<fs::path>& path, const std::optional<std::string>& form,
                       std::uint64_t size) {
  return strf("{}  {}{}", path ? short_path(*path) : "(in memory)", form ? *form + ", " : "",
              human_size(size));
}

std::string entries_text(const Entries& entries) {
  std::vector<std::string> pieces;
  for (const auto& [key, value] : entries) pieces.push_back(strf("{}={}", key, value));
  return join(pieces, " ");
}

std::optional<std::string> form_text(const Report& report) {
  if (!report.model) return std::nullopt;
  const Numerics numerics = report.model->numerics.value_or(Numerics());
  auto form = numerics.describe(report.model->precision);
  if (!form || !report.settings.precision || numerics.compute != report.settings.precision)
    return form;
  return strf("{}, computed in {}", *form, *numerics.compute);
}

std::string runtime_text(const std::string& backend, const RuntimeReport& runtime) {
  return strf("{} {}, {}", backends::named(backend).title, runtime.version_string,
              runtime.provisioning);
}

std::string threads_text(std::optional<int> threads, const std::string& decided_by,
                         const std::string& policy, const Cpus& cpus) {
  if (!threads) return "the runtime's default";
  if (decided_by == "logical_cpus") return strf("{}  (all of the host's CPUs)", *threads);
  const Entries reasons{{"setting", "set explicitly"},
                        {"application", "set by the application"},
                        {"policy", "policy " + policy},
                        {"physical_cores", "physical cores"},
                        {"performance_cores", "performance cores"},
                        {"workers", "this worker's share"},
                        {"backend", "the backend's default"},
                        {"profile", "tuned"},
                        {"affinity", "affinity mask"},
                        {"quota", "container quota"},
                        {"variable", "ORT_INTRA_OP_NUM_THREADS"},
                        {"model", "stored in the model"},
                        {"thread_limit", "the system allows no more"},
                        {"fork", "the others stayed with the parent process"}};
  const std::string why = reasons.contains(decided_by) ? reasons.at(decided_by) : "allowed CPUs";
  return strf("{}  ({}; the host has {})", *threads, why, cpus.logical);
}

std::string summary_line(const Report& report) {
  std::vector<std::string> shares;
  if (report.model && report.model->placement) {
    for (const auto& share : *report.model->placement)
      shares.push_back(strf("{} ({})", share.provider, share.nodes));
  }
  const std::string active = report.active().empty() ? "none" : join(report.active());
  std::vector parts{shares.empty() ? "active: " + active : "nodes on " + join(shares)};
  for (const auto& each : report.providers) {
    if (each.failure)
      parts.push_back(strf("skipped {} ({})", each.name, to_string(each.failure->reason)));
  }
  if (const auto form = form_text(report)) parts.push_back(*form);
  if (report.runtime) {
    const auto name = backends::is_default(report.backend) ? "ONNX Runtime" : report.backend;
    parts.push_back(strf("{} {}", name, report.runtime->version_string));
  }
  return join(parts, "; ");
}

std::string summary(const Report& report, const Host& host, bool may_colour) {
  Sheet sheet(may_colour);
  const auto& model = report.model;
  if (model) {
    sheet.add("model", model_line(model->path, form_text(report), model->size_bytes));
  } else {
    sheet.add("whereon", strf("{} on {} {}", version(), report.os, report.arch));
    sheet.add("requested", report.accelerator_requested);
  }
  add_providers(sheet, report);
  if (const auto& runtime = report.runtime) {
    sheet.add("runtime", runtime_text(report.backend, *runtime));
    if (!model || runtime->provisioning != "bundled") sheet.add("runtime", utf8(runtime->library));
    add_settings(sheet, report.settings, host.cpus);
  } else {
    sheet.add("runtime", "none", Tone::bad);
  }
  for (const auto& rejected : report.rejected_libraries) {
    sheet.add("rejected", strf("{}: {}", utf8(rejected.library), rejected.reason), Tone::bad);
  }
  if (model) {
    if (const auto& profile = model->profile) {
      sheet.add("profile",
                strf("tuned for {}: {}", profile->aim,
                     profile->settings.empty() ? "no change" : entries_text(profile->settings)));
    }
    if (const auto& tuned = model->tuned) {
      sheet.add(
          "tuned",
          strf("{}; {} on {}{}", tuned->form, accuracy_text(tuned->accuracy, tuned->accept),
               count_of(tuned->cases, "case"), tuned->runtime ? ", with " + *tuned->runtime : ""));
    }
    if (const CacheReport& cache = model->cache; cache.entry) {
      sheet.add("cache", strf("{}: {}", cache.status == "hit" ? "hit" : "miss, now stored",
                              cache.kind == "model" ? "the optimised model" : "compiled engines"));
    }
    Table outputs;
    for (const auto& output : model->outputs) outputs.push_back({output.name, output_text(output)});
    sheet.add_table("outputs", outputs);
    if (!model->fingerprint.empty()) sheet.add("numbers", "fingerprint " + model->fingerprint);
    if (model->expected_outputs) sheet.add("numbers", expected_text(*model->expected_outputs));
    if (model->numerics && model->numerics->batch_dependent) sheet.add("numbers", kBatchDependent);
    if (!model->influences.empty())
      sheet.add("numbers", "also depend on " + entries_text(model->influences));
  }
  for (const Diagnostic& note : report.diagnostics) {
    if (note.level == Level::info && note.code != "variable_ignored")
      sheet.add("note", note.message);
  }
  return sheet.text();
}

}  // namespace whereon::tools

#include "cli/views.hpp"

#include "cli/terminal.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "core/tuning_fields.hpp"
#include "core/type_name.hpp"
#include "registry/backends.hpp"

namespace whereon::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;
using Tone = Sheet::Tone;

constexpr std::size_t kOperatorsShown = 4;

// Relative to the working directory where it lies below that.
std::string short_path(const fs::path& path) {
  std::error_code ignored;
  const fs::path relative = path.lexically_relative(fs::current_path(ignored));
  return utf8(relative.empty() || *relative.begin() == ".." ? path : relative);
}

std::string model_line(const std::optional<fs::path>& path,
                       const std::optional<std::string>& precision, std::uint64_t size) {
  return strf("{}  {}{}", short_path(path.value_or("")), precision ? *precision + ", " : "",
              human_size(size));
}

std::string entries_text(const Entries& entries) {
  std::vector<std::string> pieces;
  for (const auto& [key, value] : entries) pieces.push_back(strf("{}={}", key, value));
  return join(pieces, " ");
}

template <class Stage>
void add_settings(Sheet& sheet, const RuntimeSettings<Stage>& settings, const Cpus& cpus) {
  sheet.add("threads",
            threads_text(settings.intra_threads, settings.threads_decided_by.value_or(""),
                         settings.policy, cpus));
  std::vector<std::string> pieces{"policy " + settings.policy};
  const auto add = [&](std::string_view name, const auto& value) {
    if (value) pieces.push_back(strf("{} {}", name, *value));
  };
  add("opt_level", settings.opt_level);
  for_each_runtime_setting(add, settings);
  if (!settings.session_options.empty()) pieces.push_back(entries_text(settings.session_options));
  sheet.add("settings", join(pieces));
}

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
  Rows active;
  Rows skipped;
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

std::vector<std::string> candidate_row(const Plan::Candidate& candidate) {
  const Variant& variant = candidate.variant.value();
  std::vector<std::string> notes;
  if (variant.origin == Variant::Origin::optimised)
    notes.emplace_back("its optimised copy, if cached");
  if (candidate.profile)
    notes.push_back(candidate.profile->empty() ? "tuned"
                                               : "tuned: " + entries_text(*candidate.profile));
  if (candidate.only_after_failed_run) notes.emplace_back("only after a failed run");
  return {candidate.backend, join(names_of(candidate.providers), ","),
          short_path(variant.path.value_or("")), precision_name(variant.precision).value_or(""),
          join(notes, "; ")};
}

Rows value_rows(const std::vector<ValueInfo>& values) {
  Rows rows;
  for (const auto& value : values) {
    rows.push_back({value.name, value.describe(), value.optional ? "optional" : ""});
  }
  return rows;
}

}  // namespace

std::string runtime_text(const std::string& backend, const RuntimeReport& runtime) {
  return strf("{} {}, {}", backends::named(backend).title, runtime.version_string,
              runtime.provisioning);
}

std::string threads_text(std::optional<int> threads, const std::string& decided_by,
                         const std::string& policy, const Cpus& cpus) {
  if (!threads) return "the runtime's default";
  if (decided_by == "logical_cpus") return strf("{}  (all of the host's CPUs)", *threads);
  const std::string why = decided_by == "setting"             ? "set explicitly"
                          : decided_by == "policy"            ? "policy " + policy
                          : decided_by == "physical_cores"    ? "physical cores"
                          : decided_by == "performance_cores" ? "performance cores"
                          : decided_by == "workers"           ? "this worker's share"
                          : decided_by == "backend"           ? "the backend's default"
                          : decided_by == "profile"           ? "tuned"
                          : decided_by == "affinity"          ? "affinity mask"
                          : decided_by == "quota"             ? "container quota"
                                                              : "allowed CPUs";
  return strf("{}  ({}; the host has {})", *threads, why, cpus.logical);
}

std::string view(const Report& report, const Host& host) {
  Sheet sheet;
  const auto& model = report.model;
  if (model) {
    sheet.add("model", model_line(model->path, model->precision, model->size_bytes));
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
    if (const CacheReport& cache = model->cache; cache.entry) {
      sheet.add("cache", strf("{}: {}", cache.status == "hit" ? "hit" : "miss, now stored",
                              cache.kind == "model" ? "the optimised model" : "compiled engines"));
    }
    Rows outputs;
    for (const auto& output : model->outputs) outputs.push_back({output.name, output_text(output)});
    sheet.add_table("outputs", outputs);
    sheet.add("numbers", "fingerprint " + model->fingerprint);
  }
  return sheet.text();
}

std::string view(const Plan& plan, const Host& host) {
  Sheet sheet;
  sheet.add("host", strf("{} {}, {}", host.os, host.arch,
                         host.detected.empty() ? "no accelerator detected"
                                               : "detected " + join(host.detected)));
  sheet.add("requested", strf("{} on the {} backend", plan.requested, plan.backend));
  Rows chain;
  for (const Step& step : plan.chain) {
    chain.push_back({step.name, step.blocked ? "skipped: " + step.blocked->causes.front()
                                             : entries_text(step.options)});
  }
  sheet.add_table("chain", chain);
  if (!plan.cpu_allowed) sheet.add("chain", "(no node may run on the CPU)");
  add_settings(sheet, plan.tuning, host.cpus);
  Rows candidates;
  for (const Plan::Candidate& each : plan.candidates) {
    if (each.variant && !each.providers.front().blocked) candidates.push_back(candidate_row(each));
  }
  sheet.add_table("tries", candidates);
  return sheet.text();
}

std::string view(const ModelInfo& model) {
  Sheet sheet;
  sheet.add("model", model_line(model.path, model.precision(), model.size_bytes));
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : model.opsets)
    opsets.push_back(strf("{} {}", domain, version));
  sheet.add("opset", strf("{}  (IR version {})", join(opsets), model.ir_version));
  if (!model.producer.empty())
    sheet.add("producer", trim(model.producer + " " + model.producer_version));
  sheet.add_table("inputs", value_rows(model.inputs));
  sheet.add_table("outputs", value_rows(model.outputs));
  ProviderNodes nodes{.ops = model.ops};
  for (const auto& [op, count] : model.ops) nodes.nodes += count;
  sheet.add("nodes", strf("{}  {}", nodes.nodes, nodes.describe_ops(kOperatorsShown)));
  Rows weights;
  for (const auto& [dtype, bytes] : model.weight_bytes) {
    weights.push_back({std::string(to_string(dtype)), human_size(bytes)});
  }
  sheet.add_table("weights", weights);
  for (const auto& file : model.external_data) sheet.add("external", file);
  Rows metadata;
  for (const auto& [key, value] : model.metadata) metadata.push_back({key, quote(value)});
  sheet.add_table("metadata", metadata);
  return sheet.text();
}

}  // namespace whereon::cli

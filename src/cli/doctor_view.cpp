#include "cli/terminal.hpp"
#include "cli/views.hpp"
#include "core/text.hpp"

namespace whereon::cli {
namespace {

using tools::doctor::Finding;
using Tone = Sheet::Tone;

void add_machine(Sheet& sheet, const Host& host) {
  const Cpus& cpus = host.cpus;
  std::vector<std::string> limits{strf("{} logical", cpus.logical)};
  if (cpus.physical) limits.push_back(strf("{} physical", *cpus.physical));
  if (cpus.performance) limits.push_back(strf("{} for performance", *cpus.performance));
  if (cpus.affinity) limits.push_back(strf("affinity {}", *cpus.affinity));
  limits.push_back(cpus.quota ? strf("quota {:g}", *cpus.quota) : "no quota");
  sheet.add("hardware", strf("{}: {}", cpus.name.value_or("CPU"), join(limits)));
  for (const Hardware& device : host.devices) {
    std::vector<std::string> facts{std::string(
        trim(strf("{} {} {}", device.vendor, to_string(device.kind), device.pci_id.value_or(""))))};
    if (device.name) facts.push_back(*device.name);
    if (device.adapter) facts.push_back(strf("directml:{}", *device.adapter));
    if (device.driver) facts.push_back("driver " + *device.driver);
    if (device.node) facts.push_back(strf("{} {}", *device.node, device.access.value_or("")));
    sheet.add("hardware", join(facts));
  }
  if (host.devices.empty()) sheet.add("hardware", "no GPU or NPU was found");
  if (const auto& nvidia = host.nvidia) {
    const auto versions = [](const std::vector<int>& majors) {
      return majors.empty() ? "none" : join(majors, " and ");
    };
    sheet.add("nvidia", strf("driver {}; CUDA {}; TensorRT {}",
                             nvidia->driver_version.value_or(
                                 host.os == "linux" ? "not loaded" : "of unknown version"),
                             versions(nvidia->cuda), versions(nvidia->tensorrt)));
  }
}

void add_finding(Sheet& sheet, const Finding& finding) {
  if (!finding.works) {
    sheet.add(finding.name, strf("fails: {}", finding.reason.value_or("")), Tone::bad);
    for (const auto& cause : finding.causes) sheet.add(finding.name, "  cause: " + cause);
    for (const auto& hint : finding.hints) sheet.add(finding.name, "  hint: " + hint);
    return;
  }
  const Device& device = finding.device;
  std::vector<std::string> facts;
  if (device.name) facts.push_back(*device.name);
  if (device.software == true) facts.emplace_back("a software device");
  if (device.driver) facts.push_back("driver " + *device.driver);
  if (device.tf32) facts.emplace_back(*device.tf32 ? "TF32 on" : "TF32 off");
  if (finding.nodes)
    facts.push_back(strf("{} of {} nodes", finding.nodes->first, finding.nodes->second));
  facts.push_back(strf("error {:.1g}", finding.difference.value_or(0)));
  sheet.add(finding.name, "works: " + join(facts, "; "), Tone::good);
  for (const auto& library : device.libraries) sheet.add(finding.name, "  loaded " + library);
}

void add_small_types(Sheet& sheet, const tools::doctor::Findings& findings) {
  const auto has = [](const std::vector<std::string>& instructions) {
    return instructions.empty() ? "this CPU has no instructions for it"
                                : "this CPU has " + join(instructions);
  };
  const auto& bf16 = findings.bf16;
  sheet.add("bf16",
            has(findings.bf16_instructions) +
                (bf16 && bf16->works ? "; --precision bf16 uses that on " + bf16->name : ""));
  if (bf16) {
    Finding shown = *bf16;
    shown.name = "bf16";
    add_finding(sheet, shown);
  }
  sheet.add("int8", has(findings.int8_instructions) +
                        (findings.int8_instructions.empty()
                             ? ""
                             : "; ONNX Runtime uses that for a quantised model"));
}

}  // namespace

std::string view(const tools::doctor::Findings& findings) {
  Sheet sheet;
  const Host& host = findings.host;
  sheet.add("whereon", strf("{} on {} {}{}", version(), host.os, host.arch,
                            host.container ? ", in a container" : ""));
  if (const auto& runtime = findings.runtime) {
    sheet.add("runtime", tools::runtime_text(findings.plan.backend, *runtime));
    sheet.add("runtime", utf8(runtime->library));
  } else {
    sheet.add("runtime", "none", Tone::bad);
  }
  for (const auto& [library, source, reason] : findings.rejected_libraries) {
    sheet.add("rejected", strf("{} ({}): {}", utf8(library), source, reason), Tone::bad);
  }
  add_machine(sheet, host);
  const Tuning& tuning = findings.plan.tuning;
  sheet.add("threads",
            tools::threads_text(tuning.intra_threads, tuning.threads_decided_by.value_or(""),
                                tuning.policy, host.cpus));
  sheet.add("model",
            findings.model ? utf8(*findings.model) + ", on random inputs" : "built-in test model");

  Names others;
  for (const Finding& finding : findings.accelerators) {
    if (finding.matters) {
      add_finding(sheet, finding);
    } else {
      others.emplace_back(finding.name);
    }
  }
  if (!others.empty()) sheet.add("not here", join(others));
  for (const auto& [finding, runtime] : findings.other_backends) {
    if (!runtime) {
      sheet.add(finding.name, strf("not here: {}", finding.hints.empty() ? join(finding.causes)
                                                                         : finding.hints.front()));
      continue;
    }
    add_finding(sheet, finding);
    sheet.add(finding.name, strf("  {}: {}", tools::runtime_text(finding.name, *runtime),
                                 utf8(runtime->library)));
  }
  add_small_types(sheet, findings);
  tools::Table checks;
  for (const auto& [provider, check, passed, detail] : findings.checks)
    checks.push_back({provider, check, passed ? "passes" : "FAILS", detail});
  for (const auto& each : findings.not_checked)
    checks.push_back({each.provider, each.check, "not checked", each.detail});
  sheet.add_table("checks", checks);
  for (const auto& diagnostic : findings.diagnostics)
    sheet.add(to_string(diagnostic.level), diagnostic.message, Tone::bad);
  sheet.add(
      "request",
      strf("{} {}", findings.plan.requested, findings.request_works ? "works" : "cannot be used"),
      findings.request_works ? Tone::good : Tone::bad);
  return sheet.text();
}

}  // namespace whereon::cli

#include "cli/views.hpp"

#include "cli/terminal.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "core/type_name.hpp"

namespace whereon::cli {
namespace {

using namespace tools;

constexpr std::size_t kOperatorsShown = 4;

std::vector<std::string> candidate_row(const Plan::Candidate& candidate) {
  const Variant& variant = candidate.variant.value();
  std::vector<std::string> notes;
  if (const auto& precision = candidate.tuning.precision) notes.push_back("in " + *precision);
  if (candidate.source != Plan::Source::request)
    notes.push_back(candidate.followed.empty() ? "tuned"
                                               : "tuned: " + entries_text(candidate.followed));
  return {candidate.backend, join(names_of(candidate.providers), ","),
          short_path(variant.path.value_or("")), precision_name(variant.precision).value_or(""),
          join(notes, "; ")};
}

Table value_rows(const std::vector<ValueInfo>& values) {
  Table rows;
  for (const auto& value : values) {
    rows.push_back({value.name, value.describe(), value.optional ? "optional" : ""});
  }
  return rows;
}

}  // namespace

std::string view(const Report& report, const Host& host) { return summary(report, host); }

std::string view(const Plan& plan, const Host& host) {
  Sheet sheet;
  sheet.add("host", strf("{} {}, {}", host.os, host.arch,
                         host.detected.empty() ? "no accelerator detected"
                                               : "detected " + join(host.detected)));
  sheet.add("requested", strf("{} on the {} backend", plan.requested, plan.backend));
  Table chain;
  for (const Step& step : plan.chain) {
    chain.push_back({step.name, step.blocked ? "skipped: " + step.blocked->causes.front()
                                             : entries_text(step.options)});
  }
  sheet.add_table("chain", chain);
  if (!plan.cpu_allowed) sheet.add("chain", "(no node may run on the CPU)");
  add_settings(sheet, plan.tuning, host.cpus);
  Table candidates;
  for (const Plan::Candidate& each : plan.candidates) {
    if (each.variant && !each.providers.front().blocked) candidates.push_back(candidate_row(each));
  }
  sheet.add_table("tries", candidates);
  return sheet.text();
}

std::string view(const ModelInfo& model) {
  Sheet sheet;
  sheet.add("model",
            model_line(model.path, model.numerics().describe(model.precision()), model.size_bytes));
  if (model.numerics().batch_dependent) sheet.add("numbers", kBatchDependent);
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
  Table weights;
  for (const auto& [dtype, bytes] : model.weight_bytes) {
    weights.push_back({std::string(to_string(dtype)), human_size(bytes)});
  }
  sheet.add_table("weights", weights);
  for (const auto& file : model.external_data) sheet.add("external", file);
  Table metadata;
  for (const auto& [key, value] : model.metadata) metadata.push_back({key, quote(value)});
  sheet.add_table("metadata", metadata);
  return sheet.text();
}

}  // namespace whereon::cli

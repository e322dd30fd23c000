#include "backends/openvino/profiler.hpp"

namespace whereon::backends::openvino {
namespace {

// OpenVINO gives each node's mean over all runs, in whole microseconds. The warm-up is subtracted.
class OpenVinoProfiler final : public Profiler {
 public:
  OpenVinoProfiler(const Library& library, const Request* request,
                   const std::atomic<std::size_t>& runs, std::string provider)
      : library_(library), request_(request), runs_(runs), provider_(std::move(provider)) {}

  void start() override {
    for_each_node(library_, request_, [&](const Node& node) { warm_up_[node.name] = total(node); });
  }

  void finish(Timeline& timeline) override {
    timeline.is_averaged = true;
    double start = 0;
    for_each_node(library_, request_, [&](const Node& node) {
      const double seconds =
          std::max(0.0, total(node) - warm_up_[node.name]) / static_cast<double>(timeline.runs);
      timeline.spans.push_back({node.name, node.op, provider_, start, seconds});
      start += seconds;
    });
  }

 private:
  double total(const Node& node) const {
    return static_cast<double>(node.real_time) * static_cast<double>(runs_) / 1e6;
  }

  const Library& library_;
  const Request* request_;
  const std::atomic<std::size_t>& runs_;
  std::string provider_;
  std::map<std::string, double> warm_up_;
};

}  // namespace

void for_each_node(const Library& library, const Request* request,
                   const std::function<void(const Node&)>& visit) {
  Nodes list{};
  library.call(library.list_nodes, request, &list);
  const std::unique_ptr<Nodes, void (*)(Nodes*)> owned(&list, library.nodes_free);
  for (const Node& node : std::span(list.nodes, list.size)) {
    // A node that was fused into another has no type.
    if (mentions(node.kernel, "_") && !contains(Names{"Parameter", "Result"}, node.op)) visit(node);
  }
}

std::unique_ptr<Profiler> profiler_of(const Library& library, const Request* request,
                                      const std::atomic<std::size_t>& runs, std::string provider) {
  return std::make_unique<OpenVinoProfiler>(library, request, runs, std::move(provider));
}

}  // namespace whereon::backends::openvino

#pragma once

#include "backends/backend.hpp"
#include "model/facts.hpp"

// A runtime computes some forms of a node wrongly, and says nothing. Each backend has a table of
// its own. Such a node is refused, restated in a form that the runtime gets right, or, where only
// some values go wrong, given a guard that fails the run.
namespace whereon::backends {

/// Raise this with each change to how a model is mended, so that no cache serves the earlier form.
inline constexpr const char* kMendingRevision = "1";

class Mender;

struct Flaw {
  /// With spaces between them. "output" stands for a graph's output.
  std::string_view operators;
  /// As in "with peepholes".
  std::string_view form{};
  /// Null for every node of these operators.
  bool (*applies)(const model::Node&, const model::Facts&) = nullptr;
  /// Null to refuse the model.
  void (*mend)(model::Node&, Mender&) = nullptr;
};

using Flaws = std::vector<Flaw>;

/// A mended model's outputs. The model's own come first, then one for any guards, and then the
/// values that were exposed.
struct MendedOutputs {
  std::vector<ValueInfo> declared;
  /// Why a run fails if each guard finds something.
  std::vector<Refusal> guards{};
  std::size_t count = 0;

  /// Copies a run's results to `outputs`, or throws a guard's `Refusal`. `view` borrows the
  /// runtime's output at an index, until its next call.
  void deliver(Tensors& outputs, const std::function<Tensor(std::size_t, DType)>& view) const;
};

/// Adds nodes in front of the one that is being mended. Values go by their names.
class Mender {
 public:
  using Values = std::vector<std::string>;

  Mender(const model::Nodes& nodes, std::string_view runtime, const Flaws& flaws,
         std::vector<Refusal>& guards);

  void mend(model::Body& body, const model::Node* owner = nullptr);
  bool has_added_nodes() const { return names_ != 0; }

  const model::Facts& facts() const { return facts_; }
  /// Adds the node with a new output, and returns that.
  std::string add(model::Node node);
  /// Fails the run if any element of `is_wrong` is true.
  void guard(const std::string& is_wrong, const Refusal& refusal);
  /// Gives the value one more use, by a guard that never fails.
  void tap(const std::string& value);
  /// Makes an output of a value of the main graph.
  void expose(const std::string& value);
  /// Drops the node. Its outputs are these from now on.
  void replace(model::Node& node, const Values& outputs);
  /// The float32 values that float16 ones were rounded from.
  Entries unrounded;

  std::string op(const char* name, Values inputs) { return add({name, std::move(inputs)}); }
  std::string op(const char* name, Values inputs, const char* attribute, std::int64_t value);
  /// The same operator and attributes on other inputs.
  std::string like(model::Node node, Values inputs);
  std::string cast(const std::string& value, DType dtype);
  std::string constant(const Tensor& value);
  template <class T>
  std::string scalar(T value) {
    return constant(Tensor(std::vector<T>{value}, {}));
  }
  std::string list(const std::vector<std::int64_t>& values);
  std::string unsqueeze(const std::string& value, std::int64_t axis);
  /// Over all axes.
  std::string reduce(const char* name, const std::string& value);
  /// Over one axis, which is kept.
  std::string reduce(const char* name, const std::string& value, std::int64_t axis);

  std::int64_t opset = 0;

 private:
  std::string new_name() { return strf("whereon/{}", ++names_); }
  void note_finding(const std::string& number);
  void apply(const std::string& name, model::Node& node);
  std::optional<std::string> mend_subgraphs(model::Node& node);

  model::Facts facts_;
  std::string_view runtime_;
  std::multimap<std::string_view, const Flaw*> flaws_;
  std::vector<Refusal>& guards_;
  model::Body* body_ = nullptr;
  std::size_t names_ = 0;
};

/// As in "at the node 'name'".
std::string place_of(const model::Node& node);

/// A model as a runtime may have it.
class Mended {
 public:
  /// Throws a `Refusal` that names the first flaw without a cure.
  Mended(const model::ModelFile& file, std::string_view runtime, const Flaws& flaws);

  /// If not, the runtime can read the file itself.
  bool is_changed() const { return is_changed_; }
  /// A ModelProto that holds all its weights, unless `move` says where the external ones are.
  /// It can be taken once.
  std::string take_bytes(const model::MoveWeight& move = {});
  /// Whether every runtime must find the same shapes, since none depends on computed numbers.
  bool shapes_follow_inputs() const;

  MendedOutputs outputs;

 private:
  const model::ModelFile& file_;
  std::unique_ptr<model::Nodes> nodes_;
  bool is_changed_ = false;
};

}  // namespace whereon::backends

#pragma once

#include "backends/backend.hpp"
#include "model/facts.hpp"

// A runtime computes some forms of a node wrongly, and says nothing. Each backend has a table of
// its own. Such a node is refused, restated in a form that the runtime gets right, or, where only
// some values go wrong, given a guard that fails the run.
namespace whereon::backends {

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

/// Why a run fails if its guards find something.
class Guards {
 public:
  /// Returns the number by which the graph tells of it. The earliest guard has the largest.
  std::int32_t add(const Refusal& refusal);
  /// If not, an output for them follows those of the model.
  bool empty() const { return refusals_.empty(); }
  /// Throws a `Refusal`, given that output.
  void check(const Tensor& output) const;

 private:
  std::vector<Refusal> refusals_;
};

/// Adds nodes in front of the one that is being mended. Values go by their names.
class Mender {
 public:
  using Values = std::vector<std::string>;

  virtual ~Mender() = default;

  virtual const model::Facts& facts() const = 0;
  /// Adds the node with a new output, and returns that.
  virtual std::string add(model::Node node) = 0;
  /// Fails the run if any element of `is_wrong` is true.
  virtual void guard(const std::string& is_wrong, const Refusal& refusal) = 0;
  /// Makes an output of a value of the main graph.
  virtual void expose(const std::string& value) = 0;
  /// Drops the node. Its outputs are these from now on.
  virtual void replace(model::Node& node, const Values& outputs) = 0;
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
  /// Those of the model, and those that were added.
  std::size_t output_count() const { return output_count_; }
  /// Whether every runtime must find the same shapes, since none depends on computed numbers.
  bool shapes_follow_inputs() const;

  Guards guards;

 private:
  const model::ModelFile& file_;
  std::unique_ptr<model::Nodes> nodes_;
  bool is_changed_ = false;
  std::size_t output_count_ = 0;
};

}  // namespace whereon::backends

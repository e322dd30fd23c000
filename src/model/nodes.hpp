#pragma once

#include <functional>

#include <whereon/tensor.hpp>

#include "model/model_file.hpp"

// A model's nodes, to be read or replaced. The weights stay where they are.
namespace whereon::model {

struct Node;

/// The main graph, or a subgraph. This and the next are templates only so that they can hold a
/// `Node` before it is complete.
template <class Node>
struct BodyOf {
  std::vector<Node> nodes{};
  std::vector<ValueInfo> inputs{};
  std::vector<std::string> outputs{};
  /// Each is the field that holds a TensorProto.
  std::map<std::string, protobuf::Reader> weights{};
  /// The fields that are written as they were read.
  std::vector<protobuf::Reader> rest{};
  /// To follow the others, as an int32 scalar.
  std::optional<std::string> added_output{};
  /// To follow that.
  std::map<std::string, DType> exposed{};
};
using Body = BodyOf<Node>;

template <class Node>
struct AttributeOf {
  std::string name;
  /// One, or a list.
  std::vector<std::int64_t> integers{};
  std::string text{};
  std::optional<protobuf::Reader> tensor{};
  std::optional<BodyOf<Node>> body{};
  /// The attribute of the calling node that it stands for, in a function.
  std::string refers_to{};
  /// The fields that are written as they were read, and those of a new attribute.
  std::vector<protobuf::Reader> rest{};
  std::string encoded{};
};
using Attribute = AttributeOf<Node>;

struct Node {
  std::string op;
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  std::vector<Attribute> attributes{};
  std::string name{};
  std::string domain{};

  /// Whether it is one of these, which have spaces between them.
  bool is(std::string_view operators) const;
  const Attribute* find(std::string_view attribute) const;
  /// Empty if it has no such attribute.
  std::vector<std::int64_t> integers(std::string_view attribute) const;
  std::int64_t integer(std::string_view attribute, std::int64_t otherwise = 0) const;
  /// One of a list.
  std::int64_t nth(std::string_view attribute, std::size_t at, std::int64_t otherwise) const;
  std::string text(std::string_view attribute) const;
  /// Empty for one that is left out.
  std::string input(std::size_t at) const { return at < inputs.size() ? inputs[at] : ""; }
  std::string output(std::size_t at) const { return at < outputs.size() ? outputs[at] : ""; }
};

/// Visits a subgraph before the graph that holds it.
void for_each_body(const Body& body, const std::function<void(const Body&)>& visit);

/// An ONNX model, with each call of one of its functions replaced by that function's nodes. Its
/// functions throw `Malformed` or `std::system_error`.
class Nodes {
 public:
  explicit Nodes(const ModelFile& model);
  Nodes(const Nodes&) = delete;
  Nodes& operator=(const Nodes&) = delete;
  ~Nodes() = default;

  /// The values of one of its TensorProtos.
  Tensor values_of(const protobuf::Reader& tensor) const;
  /// A ModelProto with the nodes as they are now.
  std::string encode() const;

  Body main;

 private:
  const ModelFile& model_;
  Source source_;
  std::vector<protobuf::Reader> rest_;
  /// The opsets that its functions import, by their domains.
  std::map<std::string, protobuf::Reader> imports_;
};

}  // namespace whereon::model

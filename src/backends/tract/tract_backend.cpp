#include "backends/finding.hpp"
#include "backends/tract/library.hpp"
#include "backends/tract/limits.hpp"
#include "core/caller.hpp"
#include "core/finally.hpp"
#include "core/shape.hpp"
#include "core/text.hpp"

namespace whereon::backends::tract {
namespace {

struct Type {
  DType dtype;
  int number;
  const char* name;
};

constexpr auto kTypes = std::to_array<Type>({
    {DType::boolean, 1, "bool"},
    {DType::uint8, 17, "u8"},
    {DType::uint16, 18, "u16"},
    {DType::uint32, 20, "u32"},
    {DType::uint64, 24, "u64"},
    {DType::int8, 33, "i8"},
    {DType::int16, 34, "i16"},
    {DType::int32, 36, "i32"},
    {DType::int64, 40, "i64"},
    {DType::float16, 50, "f16"},
    {DType::float32, 52, "f32"},
    {DType::float64, 56, "f64"},
});

// tract works the shapes out itself, and stumbles over what exporters write of them.
constexpr const char* kLoadOptions = R"({"ignore_value_info": true})";

const Type& type_of(const ValueInfo& value) {
  const auto found = std::ranges::find(kTypes, value.dtype, &Type::dtype);
  if (found != kTypes.end() && value.type == to_string(value.dtype)) return *found;
  throw Refusal(strf("tract's C API cannot pass {}, which is {}", quote(value.name), value.type));
}

// It computes on the thread that calls it.
AppliedSettings applied_for(const Tuning& tuning) {
  return {.policy = tuning.policy,
          .intra_threads = 1,
          .threads_decided_by = tuning.intra_threads == 1 ? tuning.threads_decided_by : "backend"};
}

// "d0,3,f32". The model's own names for dimensions need not be symbols to tract.
std::string fact_of(const ValueInfo& input, std::vector<std::string>& symbols) {
  if (!input.shape) throw Refusal(strf("tract needs the rank of the input {}", quote(input.name)));
  std::string text;
  for (const auto& [size, name] : *input.shape) {
    const bool is_named = !name.empty() && name != "?";
    const auto symbol = is_named ? std::ranges::find(symbols, name) : symbols.end();
    text += size ? strf("{},", *size) : strf("d{},", symbol - symbols.begin());
    if (!size && symbol == symbols.end()) symbols.push_back(name);
  }
  return text + type_of(input).name;
}

class TractModel final : public LoadedModel {
 public:
  TractModel(const Library& library, const LoadRequest& request)
      : library_(library), runnable_(library.runnable_release) {
    applied = applied_for(request.tuning);
    for (const auto& output : request.model.info().outputs) type_of(output);
    Mended mended(request.model, "tract", tracts_flaws());
    outputs_ = mended.outputs;
    Handle<InferenceModel> parsed = parse(request.model, mended);
    declare_inputs(parsed.object, request.model.info());
    forget_output_shapes(parsed.object);
    Handle<Model> typed(library.model_destroy);
    library.check(library.into_model(&parsed.object, &typed.object));
    library.check(library.into_runnable(&typed.object, &runnable_.object));
    std::size_t count = 0;
    library.check(library.output_count(runnable_.object, &count));
    if (count != outputs_.count) throw Refusal("tract's outputs differ from the model's outputs");
  }

  void run(const Tensors& inputs, Tensors& outputs, const RunControl& /*control*/) const override {
    for (const auto& [name, tensor] : inputs) {
      expect_on_cpu(name, tensor);
      if (std::ranges::find(inputs_, name, &ValueInfo::name) == inputs_.end())
        throw always_uses_default("tract", name);
    }
    // The inputs, the outputs, and one to spare, so that no list's address is null.
    std::vector<Value*> values(inputs_.size() + outputs_.count + 1);
    const Finally release([&] {
      for (Value*& value : values) {
        if (value != nullptr) library_.value_destroy(&value);
      }
    });
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Tensor& tensor = inputs[inputs_[i].name];
      const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
      // Rust may not be given a null pointer, even to nothing.
      alignas(16) static constexpr std::size_t kNothing = 0;
      library_.check(library_.from_bytes(
          type_of(inputs_[i]).number, shape.size(), shape.empty() ? &kNothing : shape.data(),
          tensor.size() == 0 ? &kNothing : tensor.data(), &values[i]));
    }
    Value** results = &values[inputs_.size()];
    library_.check(library_.run(runnable_.object, values.data(), results));
    outputs_.deliver(outputs,
                     [&](std::size_t i, DType dtype) { return view_of(results[i], dtype); });
  }

 private:
  Handle<InferenceModel> parse(const model::ModelFile& file, Mended& mended) const {
    const ModelInfo& info = file.info();
    // It follows no link, and takes only UTF-8 paths.
    const bool reads_the_file = !mended.is_changed() && info.path &&
                                file.reach() == model::Reach::plain && is_utf8(utf8(*info.path));
    const std::string bytes = reads_the_file ? "" : mended.take_bytes();
    Handle<Onnx> onnx(library_.onnx_destroy);
    library_.check(library_.onnx_create(&onnx.object));
    Handle<InferenceModel> parsed(library_.inference_model_destroy);
    library_.check(reads_the_file ? library_.load(onnx.object, utf8(*info.path).c_str(),
                                                  kLoadOptions, &parsed.object)
                                  : library_.load_buffer(onnx.object, bytes.data(), bytes.size(),
                                                         kLoadOptions, &parsed.object));
    return parsed;
  }

  void declare_inputs(InferenceModel* parsed, const ModelInfo& info) {
    std::size_t count = 0;
    library_.check(library_.input_count(parsed, &count));
    std::vector<std::string> symbols;
    for (std::size_t i = 0; i < count; ++i) {
      char* name = nullptr;
      library_.check(library_.input_name(parsed, i, &name));
      const std::unique_ptr<char, void (*)(char*)> owned(name, library_.free_cstring);
      const auto input = std::ranges::find(info.inputs, std::string_view(name), &ValueInfo::name);
      if (input == info.inputs.end())
        throw Refusal("tract's inputs differ from the model's inputs");
      Handle<InferenceFact> fact(library_.fact_destroy);
      library_.check(library_.fact_parse(parsed, fact_of(*input, symbols).c_str(), &fact.object));
      library_.check(library_.set_input_fact(parsed, i, fact.object));
      inputs_.push_back(*input);
    }
  }

  void forget_output_shapes(InferenceModel* parsed) const {
    Handle<InferenceFact> anything(library_.fact_destroy);
    library_.check(library_.fact_empty(&anything.object));
    for (std::size_t i = 0; i < outputs_.count; ++i)
      library_.check(library_.set_output_fact(parsed, i, anything.object));
  }

  // tract holds sizes in a type of its own, and such a value is replaced by a converted one.
  Tensor view_of(Value*& value, DType dtype) const {
    const Type& declared = *std::ranges::find(kTypes, dtype, &Type::dtype);
    int type = 0;
    std::size_t rank = 0;
    const std::size_t* sizes = nullptr;
    const void* data = nullptr;
    if (library_.as_bytes(value, &type, &rank, &sizes, &data) != 0 || type != declared.number) {
      Handle<Value> other(library_.value_destroy);
      library_.check(library_.convert_to(value, declared.number, &other.object));
      std::swap(value, other.object);
      library_.check(library_.as_bytes(value, &type, &rank, &sizes, &data));
    }
    const Shape shape(sizes, sizes + rank);
    return Tensor::borrow(dtype, shape, data,
                          storage_bytes(dtype, element_count(shape).value_or(0)));
  }

  Library library_;
  Handle<Runnable> runnable_;
  /// In tract's order.
  std::vector<ValueInfo> inputs_;
  MendedOutputs outputs_;
};

class TractBackend final : public BackendOn<Library> {
 public:
  using BackendOn::BackendOn;

  RuntimeReport runtime() const override { return report_of(library_.version, {"cpu"}); }

  std::variant<Registered, Failure> probe(const Step& /*step*/,
                                          const Host& /*host*/) const override {
    return Failure{Reason::not_in_runtime, {"tract runs on the CPU only"}};
  }

  AppliedSettings check_tuning(const Tuning& tuning) const override { return applied_for(tuning); }

  std::unique_ptr<LoadedModel> load(const LoadRequest& request) const override {
    return std::make_unique<TractModel>(library_, request);
  }
};

OpenedBackend open(const Libraries& libraries) {
  return find_backend({.name = "tract",
                       .stem = "tract",
                       .hint = by_caller("pip install \"tract~=0.23.9\" in the active environment",
                                         "install the C library of tract 0.23"),
                       .package_folder = "tract",
                       .named = libraries.runtime},
                      open_as<TractBackend>);
}

}  // namespace

BackendInfo backend_info() { return {.title = "tract", .tuned_by = Names(), .open = open}; }

}  // namespace whereon::backends::tract

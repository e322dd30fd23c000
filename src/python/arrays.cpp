// Through NumPy's C API: the general protocols cost more than a small model's whole run.
#include "python/bindings.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>
#include <numpy/arrayobject.h>

#include <array>

#include "core/text.hpp"
#include "core/type_name.hpp"

namespace whereon::python {
namespace {

struct NumpyType {
  DType dtype;
  int number;
  char kind;
};

constexpr auto kTypes = std::to_array<NumpyType>({
    {DType::float32, NPY_FLOAT32, 'f'},
    {DType::int64, NPY_INT64, 'i'},
    {DType::float16, NPY_HALF, 'f'},
    {DType::float64, NPY_FLOAT64, 'f'},
    {DType::int32, NPY_INT32, 'i'},
    {DType::int16, NPY_INT16, 'i'},
    {DType::int8, NPY_INT8, 'i'},
    {DType::uint8, NPY_UINT8, 'u'},
    {DType::uint16, NPY_UINT16, 'u'},
    {DType::uint32, NPY_UINT32, 'u'},
    {DType::uint64, NPY_UINT64, 'u'},
    {DType::boolean, NPY_BOOL, 'b'},
    {DType::complex64, NPY_COMPLEX64, 'c'},
    {DType::complex128, NPY_COMPLEX128, 'c'},
});

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

// On first use, so that importing whereon does not import NumPy.
void import_numpy() {
  if (PyArray_API == nullptr && _import_array() < 0) throw nb::python_error();
}

nb::object helper(const char* name) { return nb::module_::import_("whereon._arrays").attr(name); }

PyArrayObject* as_array(nb::handle value) { return reinterpret_cast<PyArrayObject*>(value.ptr()); }

Shape shape_of(PyArrayObject* array) {
  return {PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array)};
}

Tensor view(PyArrayObject* array, DType dtype) {
  const auto bytes = static_cast<std::size_t>(PyArray_NBYTES(array));
  return PyArray_ISWRITEABLE(array)
             ? Tensor::borrow(dtype, shape_of(array), PyArray_DATA(array), bytes)
             : Tensor::borrow(dtype, shape_of(array), static_cast<const void*>(PyArray_DATA(array)),
                              bytes);
}

DType plain_type(nb::handle value) {
  if (PyArray_Check(value.ptr()) == 0) return DType::undefined;
  PyArrayObject* array = as_array(value);
  const bool is_dense = PyArray_ISCARRAY_RO(array);
  if (!is_dense || PyArray_TYPE(array) >= NPY_USERDEF) return DType::undefined;
  for (const auto& [dtype, number, kind] : kTypes) {
    if (PyArray_DESCR(array)->kind == kind && PyArray_ITEMSIZE(array) * 8 == bit_width(dtype))
      return dtype;
  }
  return DType::undefined;
}

bool is_view_of(const Tensor& tensor, nb::handle value) {
  PyArrayObject* array = as_array(value);
  return tensor.kind() == Tensor::Kind::tensor && tensor.dtype() == plain_type(value) &&
         tensor.data() == PyArray_DATA(array) &&
         tensor.writable() == (PyArray_ISWRITEABLE(array) != 0) &&
         std::ranges::equal(tensor.shape(), std::span(PyArray_DIMS(array), PyArray_NDIM(array)));
}

Tensor view_on_device(nb::handle value, const std::string& name, nb::object& owner) {
  nb::ndarray<nb::ro, nb::c_contig> array;
  if (nb::try_cast(value, array, /*convert=*/false)) {
    const auto [code, bits, lanes] = array.dtype();
    const char kind = code == 0 ? 'i' : code == 1 ? 'u' : code == 2 ? 'f' : code == 6 ? 'b' : '?';
    const auto type = std::ranges::find_if(kTypes, [&, bits = bits](const NumpyType& each) {
      return each.kind == kind && bit_width(each.dtype) == bits;
    });
    if (type != kTypes.end()) {
      owner = nb::capsule(new auto(array),
                          [](void* held) noexcept { delete static_cast<decltype(array)*>(held); });
      // DLPack's plain capsule cannot say that it is read-only.
      return Tensor::borrow(type->dtype, {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                            const_cast<void*>(array.data()), array.nbytes())
          .located_at({static_cast<Location::Type>(array.device_type()), array.device_id()});
    }
  }
  throw Error(
      ErrorCode::input,
      strf("input {} is on a device, but is not a contiguous array of a plain type", quote(name)));
}

}  // namespace

bool is_array_of_numbers(nb::handle value) {
  import_numpy();
  return PyArray_CheckExact(value.ptr()) && PyArray_ISNOTSWAPPED(as_array(value)) &&
         std::ranges::find(kTypes, PyArray_TYPE(as_array(value)), &NumpyType::number) !=
             kTypes.end();
}

Tensor to_tensor(nb::handle value, const std::string& name, DType expected, nb::object& owner) {
  import_numpy();
  owner = nb::borrow(value);
  if (const DType dtype = plain_type(value); dtype != DType::undefined)
    return view(as_array(value), dtype);

  if (nb::isinstance<DeviceTensor>(value)) return nb::cast<const DeviceTensor&>(value).tensor;

  owner = helper("as_array")(value, name, std::string(to_string(expected)));
  if (owner.is_none()) return view_on_device(value, name, owner);
  if (const DType dtype = plain_type(owner); dtype != DType::undefined)
    return view(as_array(owner), dtype);
  // ml_dtypes spells float8e8m0 as float8_e8m0fnu.
  const auto type = replace_all(
      replace_all(nb::cast<std::string>(owner.attr("dtype").attr("name")), "_", ""), "m0fnu", "m0");
  if (type == to_string(expected) && bit_width(expected) >= 8)
    return view(as_array(owner), expected);
  std::vector<std::string> strings;
  for (const auto item : helper("as_bytes")(owner, name, std::string(to_string(expected)))) {
    const auto bytes = nb::borrow<nb::bytes>(item);
    strings.emplace_back(bytes.c_str(), bytes.size());
  }
  return {std::move(strings), shape_of(as_array(owner))};
}

namespace {

// Lists are sequences, dicts maps, and None is absent.
Tensor to_composite(nb::handle value, const std::string& name, std::string_view type_name,
                    std::vector<nb::object>& owners) {
  const TypeName type(type_name);
  if (value.is_none()) return {};
  if (type.kind == Tensor::Kind::tensor)
    return to_tensor(value, name, type.dtype, owners.emplace_back());
  if (type.kind == Tensor::Kind::map && nb::isinstance<nb::dict>(value)) {
    const auto entries = nb::borrow<nb::dict>(value);
    Tensor keys = to_tensor(entries.keys(), name, type.dtype, owners.emplace_back());
    return Tensor::map(std::move(keys), to_composite(entries.values(), name, type.inner, owners));
  }
  if (type.kind != Tensor::Kind::sequence ||
      !(nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value))) {
    throw Error(ErrorCode::input, strf("input {} must be {}", quote(name), type_name), {},
                {"pass a sequence as a list, and a map as a dict"});
  }
  std::vector<Tensor> items;
  for (const nb::handle item : value) items.push_back(to_composite(item, name, type.inner, owners));
  return Tensor::sequence(std::move(items));
}

nb::object from_composite(const Tensor& value) {
  if (value.kind() == Tensor::Kind::none) return nb::none();
  nb::list items;
  for (const Tensor& item : value.items()) items.append(to_array(item));
  return value.kind() == Tensor::Kind::map ? helper("from_map")(items[0], items[1])
                                           : nb::object(items);
}

}  // namespace

Tensors to_tensors(nb::handle given, const std::vector<ValueInfo>& declared,
                   std::vector<nb::object>& owners, Tensors tensors) {
  const nb::dict items =
      nb::isinstance<nb::dict>(given)
          ? nb::borrow<nb::dict>(given)
          : nb::borrow<nb::dict>(nb::module_::import_("whereon._arrays").attr("as_dict")(given));
  owners.reserve(items.size());
  if (tensors.size() != items.size()) tensors = {};
  std::size_t count = 0;
  for (const auto& [key, value] : items) {
    std::string_view name;
    if (!nb::try_cast(key, name))
      throw Error(ErrorCode::input, "the names of inputs must be strings");
    if (count == tensors.size()) tensors.add(std::string(name), {});
    NamedTensor& item = *(tensors.begin() + static_cast<std::ptrdiff_t>(count++));
    if (item.name == name && is_view_of(item.tensor, value)) {
      owners.push_back(nb::borrow(value));
      continue;
    }
    item.name = name;
    const auto input = std::ranges::find(declared, name, &ValueInfo::name);
    item.tensor = input == declared.end() ? Tensor()  // which is left for the session to explain
                  : input->dtype != DType::undefined && !value.is_none()
                      ? to_tensor(value, item.name, input->dtype, owners.emplace_back())
                      : to_composite(value, item.name, input->type, owners);
  }
  return tensors;
}

Tensors to_buffers(const nb::dict& given, const std::vector<ValueInfo>& declared,
                   std::vector<nb::object>& owners) {
  for (const auto& [name, value] : given) helper("expect_buffer")(value, name);
  return to_tensors(given, declared, owners);
}

nb::object to_array(Tensor tensor) {
  if (tensor.kind() != Tensor::Kind::tensor) return from_composite(tensor);
  if (tensor.on_device()) return nb::cast(DeviceTensor{std::move(tensor)});
  import_numpy();
  const DType dtype = tensor.dtype();
  const auto rank = static_cast<int>(tensor.shape().size());
  if (dtype == DType::string) {
    nb::list strings;
    nb::list shape;
    for (const auto& text : tensor.values<std::string>())
      strings.append(nb::bytes(text.data(), text.size()));
    for (const auto size : tensor.shape()) shape.append(size);
    return helper("from_bytes")(strings, shape);
  }
  const auto known = std::ranges::find(kTypes, dtype, &NumpyType::dtype);
  PyArray_Descr* type =
      known != kTypes.end()
          ? PyArray_DescrFromType(known->number)
          : reinterpret_cast<PyArray_Descr*>(
                helper("extra_type")(std::string(to_string(dtype)), bit_width(dtype))
                    .release()
                    .ptr());
  auto* held = new Tensor(std::move(tensor));
  nb::capsule base(held, [](void* each) noexcept { delete static_cast<Tensor*>(each); });
  static_assert(sizeof(npy_intp) == sizeof(std::int64_t));
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, type, rank, reinterpret_cast<const npy_intp*>(held->shape().data()), nullptr,
      held->mutable_data(), NPY_ARRAY_CARRAY, nullptr));
  if (PyArray_SetBaseObject(as_array(array), base.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace whereon::python

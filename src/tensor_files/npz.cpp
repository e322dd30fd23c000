#include "core/source.hpp"
#include "core/text.hpp"
#include "core/within.hpp"
#include "tensor_files/formats.hpp"
#include "tensor_files/zip.hpp"

namespace whereon::tensor_files {
namespace {

constexpr std::size_t kMostArrays = 10'000;
constexpr std::size_t kLongestName = 65'000;

std::vector<zip::Member> arrays_in(std::string_view bytes) {
  auto members = zip::members_of(bytes, kMostArrays);
  std::erase_if(members, [](const zip::Member& member) {  // what a file manager adds
    return member.name.ends_with('/') || member.name.starts_with("__MACOSX/") ||
           member.name.ends_with(".DS_Store");
  });
  std::uint64_t size = 0;
  for (const auto& member : members) {
    if (member.name.ends_with("/data.pkl")) {
      throw Error(ErrorCode::input, "it is a PyTorch file, which is pickled and so is not read", {},
                  {"save the tensor with numpy.save(file, tensor.numpy())"});
    }
    size += member.size;
  }
  if (size > kLargestFile) {
    throw Error(ErrorCode::input, strf("it unpacks to {}, which exceeds the limit of {}",
                                       human_size(size), human_size(kLargestFile)));
  }
  return members;
}

}  // namespace

std::vector<NamedTensor> read_npz(std::string_view bytes) {
  std::vector<NamedTensor> tensors;
  try {
    for (const auto& member : arrays_in(bytes)) {
      std::string name = member.name;
      Tensor tensor = within(name, [&] { return read_npy(zip::unpack(member)); });
      if (name.ends_with(".npy")) name.resize(name.size() - 4);
      tensors.push_back({std::move(name), std::move(tensor)});
    }
  } catch (const Malformed& problem) {
    throw Error(ErrorCode::input, "the archive cannot be read; is it damaged or truncated?",
                {problem.what()});
  }
  if (tensors.size() == 1 && tensors.front().name == "arr_0") tensors.front().name.clear();
  return tensors;
}

void write_npz(const Tensors& tensors, const Write& write) {
  std::vector<zip::NewMember> members;
  for (const NamedTensor& item : tensors) {
    if (item.name.size() > kLongestName || !is_utf8(item.name) || contains(item.name, '\0')) {
      throw Error(ErrorCode::output, strf("an archive cannot hold the name {}", quote(item.name)),
                  {}, {"write it to a .npy or .pb file with --only"});
    }
    members.push_back({item.name + ".npy", std::bind_front(write_npy, item.tensor)});
  }
  zip::write_archive(members, write);
}

}  // namespace whereon::tensor_files

#include <miniz.h>

#include <exception>
#include <memory>

#include "core/context.hpp"
#include "core/text.hpp"
#include "tensor_files/formats.hpp"

namespace whereon::tensor_files {
namespace {

// Deflate cannot do better; a larger claim is false, and is not given memory.
constexpr std::uint64_t kBestCompression = 1040;

using Closer = std::unique_ptr<mz_zip_archive, decltype(&mz_zip_end)>;

std::string last_error(mz_zip_archive& zip) {
  return mz_zip_get_error_string(mz_zip_get_last_error(&zip));
}

Error damaged(std::string cause) {
  return {ErrorCode::input, "the archive is damaged or cut off", {std::move(cause)}};
}

std::string name_of(mz_zip_archive& zip, mz_uint index) {
  std::string name(mz_zip_reader_get_filename(&zip, index, nullptr, 0), '\0');
  mz_zip_reader_get_filename(&zip, index, name.data(), static_cast<mz_uint>(name.size()));
  if (!name.empty()) name.pop_back();
  return name;
}

// miniz writes in order, through C: an error waits here until it has returned.
struct Sink {
  const Write& write;
  std::exception_ptr error{};

  static std::size_t take(void* self, mz_uint64 /*offset*/, const void* data, std::size_t size) {
    auto& sink = *static_cast<Sink*>(self);
    try {
      sink.write({static_cast<const char*>(data), size});
      return size;
    } catch (...) {
      sink.error = std::current_exception();
      return 0;
    }
  }
};

}  // namespace

std::vector<NamedTensor> read_npz(std::string_view bytes) {
  mz_zip_archive zip{};
  if (mz_zip_reader_init_mem(&zip, bytes.data(), bytes.size(), 0) == 0)
    throw damaged(last_error(zip));
  const Closer closer(&zip, mz_zip_end);
  std::vector<NamedTensor> tensors;
  std::uint64_t room = std::min<std::uint64_t>(kLargestFile, bytes.size() * kBestCompression);
  for (mz_uint index = 0; index < mz_zip_reader_get_num_files(&zip); ++index) {
    mz_zip_archive_file_stat entry{};
    if (mz_zip_reader_file_stat(&zip, index, &entry) == 0) throw damaged(last_error(zip));
    std::string name = name_of(zip, index);
    if (entry.m_is_directory != 0 || name.starts_with("__MACOSX/")) continue;
    if (entry.m_uncomp_size > room) {
      throw Error(ErrorCode::input,
                  strf("{} claims to unpack to {}, which is damage or past the limit of {}",
                       quote(name), human_size(entry.m_uncomp_size), human_size(kLargestFile)));
    }
    room -= entry.m_uncomp_size;
    std::string content(entry.m_uncomp_size, '\0');
    if (mz_zip_reader_extract_to_mem(&zip, index, content.data(), content.size(), 0) == 0) {
      throw damaged(strf("{}: {}", name, last_error(zip)));
    }
    Tensor tensor = within(name, [&] { return read_npy(std::move(content)); });
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    tensors.push_back({std::move(name), std::move(tensor)});
  }
  if (tensors.size() == 1 && tensors.front().name == "arr_0") tensors.front().name.clear();
  return tensors;
}

void write_npz(const Tensors& tensors, const Write& write) {
  Sink sink{write};
  mz_zip_archive zip{};
  zip.m_pWrite = Sink::take;
  zip.m_pIO_opaque = &sink;
  const Closer closer(&zip, mz_zip_end);
  const auto check = [&](mz_bool succeeded, std::string_view what) {
    if (sink.error) std::rethrow_exception(sink.error);
    if (succeeded == 0) {
      throw Error(ErrorCode::output, strf("cannot write {}", what), {last_error(zip)});
    }
  };
  check(mz_zip_writer_init(&zip, 0), "the archive");
  for (const auto& [name, tensor] : tensors) {
    std::string content;
    write_npy(tensor, [&](std::string_view bytes) { content += bytes; });
    check(mz_zip_writer_add_mem(&zip, (name + ".npy").c_str(), content.data(), content.size(), 0),
          strf("{} into the archive", quote(name)));
  }
  check(mz_zip_writer_finalize_archive(&zip), "the archive");
}

}  // namespace whereon::tensor_files

// The offsets are those of PKWARE's APPNOTE.
#include "tensor_files/zip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>
#include <utility>

#include "core/source.hpp"
#include "core/text.hpp"

namespace whereon::tensor_files::zip {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

constexpr U32 kLocalHeader = 0x04034b50;
constexpr U32 kDirectoryEntry = 0x02014b50;
constexpr U32 kWideEnd = 0x06064b50;
constexpr U32 kWideEndLocator = 0x07064b50;
constexpr U32 kEnd = 0x06054b50;
/// Stands for a number that is given in 64 bits elsewhere.
constexpr U32 kWide = UINT32_MAX;

template <class... Numbers>
std::string pack(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

U32 add_to_crc(U32 crc, std::string_view bytes) {
  if (bytes.empty()) return crc;
  return static_cast<U32>(
      ::crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

// Where the directory starts and ends.
std::pair<U64, U64> find_directory(std::string_view archive, Source& source) {
  const auto end = archive.rfind(pack(kEnd));
  if (end == std::string_view::npos) throw Malformed("it has no directory at its end");
  if (end < 20 || source.at<U32>(end - 20) != kWideEndLocator)
    return {source.at<U32>(end + 16), U64{source.at<U32>(end + 16)} + source.at<U32>(end + 12)};
  const auto wide = source.at<U64>(end - 12);
  source.require(wide, 56);
  return {source.at<U64>(wide + 48), source.at<U64>(wide + 48) + source.at<U64>(wide + 40)};
}

void widen(std::string_view extras, const std::array<U64*, 3>& numbers) {
  Source source(extras);
  for (U64 at = 0; at + 4 <= extras.size(); at += 4 + source.at<U16>(at + 2)) {
    if (source.at<U16>(at) != 1) continue;
    U64 next = at + 4;
    for (U64* number : numbers) {
      if (*number == kWide) *number = source.at<U64>(std::exchange(next, next + 8));
    }
  }
}

// Moves `at` on to the next entry.
Member read_member(Source& source, U64& at) {
  if (source.at<U32>(at) != kDirectoryEntry) throw Malformed("its directory is damaged");
  const auto method = source.at<U16>(at + 10);
  const auto name_size = source.at<U16>(at + 28);
  const auto extras_size = source.at<U16>(at + 30);
  Member member{std::string(source.view(at + 46, name_size)), source.at<U32>(at + 24),
                source.at<U32>(at + 16), method == Z_DEFLATED};
  if ((source.at<U16>(at + 8) & 1) != 0)
    throw Malformed(strf("{} is encrypted", quote(member.name)));
  if (method != 0 && !member.is_deflated)
    throw Malformed(
        strf("{} is compressed by method {}; only deflate is read", quote(member.name), method));
  U64 packed_size = source.at<U32>(at + 20);
  U64 start = source.at<U32>(at + 42);
  widen(source.view(at + 46 + name_size, extras_size), {&member.size, &packed_size, &start});
  if (source.at<U32>(start) != kLocalHeader)
    throw Malformed(strf("{} is not at its listed offset", quote(member.name)));
  member.packed = source.view(start + 30 + source.at<U16>(start + 26) + source.at<U16>(start + 28),
                              packed_size);
  at += 46 + name_size + extras_size + source.at<U16>(at + 32);
  return member;
}

// The memory is touched only as it is filled, so a false claim costs little.
std::string inflate_up_to(std::string_view packed, U64 size) {
  z_stream stream{};
  if (::inflateInit2_(&stream, -MAX_WBITS, ZLIB_VERSION, sizeof stream) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&::inflateEnd)> closer(&stream, ::inflateEnd);
  std::string content;
  content.reserve(size);
  std::array<char, 65536> buffer;
  for (int status = Z_OK; status == Z_OK && content.size() < size;) {
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    const auto offered = stream.avail_in = static_cast<uInt>(std::min<U64>(packed.size(), 1 << 30));
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    const auto room = stream.avail_out =
        static_cast<uInt>(std::min<U64>(size - content.size(), buffer.size()));
    status = ::inflate(&stream, Z_NO_FLUSH);
    packed.remove_prefix(offered - stream.avail_in);
    content.append(buffer.data(), room - stream.avail_out);
  }
  return content;
}

}  // namespace

std::vector<Member> members_of(std::string_view archive, std::size_t most) {
  constexpr U64 kBestCompression = 1040;  // deflate cannot do better
  Source source(archive);
  std::vector<Member> members;
  U64 packed = 0;
  for (auto [at, end] = find_directory(archive, source); at < end;) {
    if (members.size() == most)
      throw Malformed(strf("it has more than the limit of {} files", most));
    const Member& member = members.emplace_back(read_member(source, at));
    packed += member.packed.size();
    if (packed > archive.size()) throw Malformed("its files overlap");
    if (member.size > member.packed.size() * kBestCompression)
      throw Malformed(strf("{} declares an impossible unpacked size of {}", quote(member.name),
                           human_size(member.size)));
  }
  return members;
}

std::string unpack(const Member& member) {
  std::string content =
      member.is_deflated ? inflate_up_to(member.packed, member.size) : std::string(member.packed);
  if (content.size() != member.size || add_to_crc(0, content) != member.crc)
    throw Malformed(strf("{} fails its checksum", quote(member.name)));
  return content;
}

// Sizes are always given in 64 bits, as NumPy gives them. Times are fixed, so files compare equal.
void write_archive(const std::vector<NewMember>& members, const Write& write) {
  constexpr U16 kVersion = 45;
  constexpr U16 kUtf8 = 1 << 11;
  constexpr U16 kFirstDay = 0x21;
  std::string directory;
  U64 written = 0;
  for (const auto& [name, produce] : members) {
    U64 size = 0;
    U32 crc = 0;
    produce([&](std::string_view bytes) {
      size += bytes.size();
      crc = add_to_crc(crc, bytes);
    });
    const std::string common = pack(kVersion, kUtf8, U16{0}, U16{0}, kFirstDay, crc, kWide, kWide,
                                    static_cast<U16>(name.size()));
    const std::string header =
        pack(kLocalHeader) + common + pack(U16{20}) + name + pack(U16{1}, U16{16}, size, size);
    directory += pack(kDirectoryEntry, kVersion) + common +
                 pack(U16{28}, U16{0}, U16{0}, U16{0}, U32{0}, kWide) + name +
                 pack(U16{1}, U16{24}, size, size, written);
    write(header);
    produce(write);
    written += header.size() + size;
  }

  const U64 size = directory.size();
  const U64 count = members.size();
  const auto short_count = static_cast<U16>(std::min<U64>(count, UINT16_MAX));
  write(directory);
  if (count != 0) {
    write(pack(kWideEnd, U64{44}, kVersion, kVersion, U64{0}, count, count, size, written));
    write(pack(kWideEndLocator, U32{0}, written + size, U32{1}));
  }
  write(pack(kEnd, U32{0}, short_count, short_count, static_cast<U32>(size),
             static_cast<U32>(std::min<U64>(written, kWide)), U16{0}));
}

}  // namespace whereon::tensor_files::zip

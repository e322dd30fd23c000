#include "core/text.hpp"
#include "host/inspect.hpp"

namespace whereon::host {
namespace {

// mountinfo writes a space as "\040".
fs::path unescape(std::string_view field) {
  return to_path(replace_all(replace_all(field, "\\040", " "), "\\134", "\\"));
}

std::optional<double> ratio(std::string_view quota, std::string_view period) {
  const auto q = parse_integer(quota);  // "max" and -1 mean no limit
  const auto p = parse_integer(period);
  if (!q || !p || *q <= 0 || *p <= 0) return std::nullopt;
  return static_cast<double>(*q) / static_cast<double>(*p);
}

std::optional<double> quota_in(const fs::path& group, bool v2) {
  if (v2) {
    const std::string text = read_system_file(group / "cpu.max").value_or("");
    const auto fields = split(text, ' ');
    return fields.size() == 2 ? ratio(fields[0], fields[1]) : std::nullopt;
  }
  return ratio(read_system_file(group / "cpu.cfs_quota_us").value_or(""),
               read_system_file(group / "cpu.cfs_period_us").value_or(""));
}

// Lines read "id:controllers:path"; the one of v2 has no controllers.
std::optional<fs::path> own_group(std::string_view memberships, bool v2) {
  for (const auto line : split(memberships, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() >= 3 && (v2 ? fields[1].empty() : contains(split(fields[1], ','), "cpu"))) {
      return to_path(line.substr(fields[0].size() + fields[1].size() + 2));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> read_cpu_quota(const fs::path& root) {
  const std::string memberships = read_system_file(root / "proc/self/cgroup").value_or("");
  const std::string mounts = read_system_file(root / "proc/self/mountinfo").value_or("");
  std::optional<double> tightest;
  for (const auto line : split(mounts, '\n')) {
    // "id parent device ROOT MOUNT-POINT ... - TYPE source OPTIONS"
    const auto dash = line.find(" - cgroup");
    if (dash == std::string_view::npos) continue;
    const auto mount = split(line.substr(0, dash), ' ');
    const auto type = split(line.substr(dash + 3), ' ');
    if (mount.size() < 5 || type.size() < 3) continue;
    const bool v2 = type[0] == "cgroup2";
    if (!v2 && !contains(split(type[2], ','), "cpu")) continue;
    const auto group = own_group(memberships, v2);
    if (!group) continue;

    fs::path folder = root / unescape(mount[4]).relative_path();
    const auto visit = [&] {
      const auto quota = quota_in(folder, v2);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    };
    visit();
    // A container may have only its own group mounted, under a path that it cannot see.
    for (const auto& part : group->lexically_relative(unescape(mount[3]))) {
      if (part == "." || part == "..") break;
      folder /= part;
      visit();
    }
  }
  return tightest;
}

}  // namespace whereon::host

#include "core/text.hpp"
#include "os/environments.hpp"
#include "os/system.hpp"
#include "tools/doctor/trial.hpp"

namespace whereon::tools::doctor {
namespace {

class Anonymiser {
 public:
  /// A folder whose name may have spaces, which no search for paths could see through.
  void know(const fs::path& folder) {
    if (folder.is_absolute() && folder != folder.root_path()) folders_.push_back(utf8(folder));
    std::ranges::sort(folders_, std::greater(), &std::string::size);
  }

  void operator()(std::string& text) const {
    for (const std::string& folder : folders_) text = replace_all(text, folder, "/");
    std::vector<std::string> words;
    for (const std::string_view word : split(text, ' ')) words.push_back(without_folders(word));
    text = join(words, " ");
  }
  void operator()(fs::path& path) const { path = path.filename(); }
  template <class T>
  void operator()(std::optional<T>& value) const {
    if (value) (*this)(*value);
  }
  template <class T>
  void operator()(std::vector<T>& items) const {
    for (T& item : items) (*this)(item);
  }
  void operator()(Finding& finding) const {
    all(finding.causes, finding.hints, finding.device.libraries);
  }
  void operator()(RuntimeReport& runtime) const { all(runtime.library, runtime.dylib_path); }
  void operator()(OtherBackend& other) const { all(other.finding, other.runtime); }
  void operator()(RejectedLibrary& rejected) const { all(rejected.library, rejected.reason); }
  void operator()(Diagnostic& note) const { all(note.message); }
  void operator()(Check& check) const { all(check.detail); }

  void all(auto&... values) const { ((*this)(values), ...); }

 private:
  static std::string without_folders(std::string_view word) {
    const auto first = word.find_first_of("/\\");
    if (first == std::string_view::npos || word.substr(first).starts_with("/dev/"))
      return std::string(word);
    const auto start = word.find_last_of("'\"(=[", first) + 1;  // where the path begins
    return strf("{}{}", word.substr(0, start), word.substr(word.find_last_of("/\\") + 1));
  }

  std::vector<std::string> folders_;
};

}  // namespace

void anonymise(Findings& findings, const std::vector<fs::path*>& named) {
  Anonymiser hide;
  std::error_code ignored;
  for (const fs::path& folder :
       {os::home(), fs::current_path(ignored), fs::temp_directory_path(ignored)})
    hide.know(folder);
  for (const fs::path& folder : os::python_package_folders()) hide.know(folder);
  for (const fs::path* file : named) hide.know(fs::absolute(*file, ignored).parent_path());
  if (findings.runtime) hide.know(findings.runtime->library.parent_path());
  for (const auto& rejected : findings.rejected_libraries)
    hide.know(rejected.library.parent_path());
  hide.all(findings.model, findings.runtime, findings.rejected_libraries, findings.diagnostics,
           findings.accelerators, findings.other_backends, findings.bf16, findings.checks);
  for (auto& [key, value] : findings.plan.tuning.session_options) hide(value);
}

}  // namespace whereon::tools::doctor

#include "report/fingerprint.hpp"

#include <array>

#include <whereon/error.hpp>

#include "core/hash.hpp"
#include "core/text.hpp"

namespace whereon {
namespace {

constexpr std::string_view kFormat = "w1";

struct Part {
  std::string FingerprintParts::* text;
  std::string_view label;
  std::size_t digits;
};

constexpr auto kParts = std::to_array<Part>({
    {&FingerprintParts::model, "the model", 16},
    {&FingerprintParts::runtime, "the runtime (backend and version)", 8},
    {&FingerprintParts::providers, "the choice of providers and their options", 8},
    {&FingerprintParts::device, "the device", 8},
    {&FingerprintParts::precision, "the precision", 4},
    {&FingerprintParts::optimisation, "the optimisation level or session options", 8},
});

}  // namespace

std::string fingerprint(const FingerprintParts& parts) {
  std::string text(kFormat);
  for (const Part& part : kParts) text += "-" + hash_hex(parts.*part.text).substr(0, part.digits);
  return text;
}

void expect_fingerprint(const FingerprintParts& parts, std::string_view expected) {
  const std::string actual = fingerprint(parts);
  const std::string wanted = lower(expected);
  if (wanted == actual) return;

  std::vector<std::string> causes;
  const Names ours = split(actual, '-');
  const Names theirs = split(wanted, '-');
  if (theirs.front().starts_with('w') && parse_integer(theirs.front().substr(1)) > 1) {
    causes.push_back(strf("it is of format {}, and this whereon knows {}; upgrade whereon",
                          theirs.front(), kFormat));
  } else if (theirs.size() != ours.size() || theirs.front() != kFormat ||
             wanted.size() != actual.size()) {
    causes.push_back(strf("{} is not a whole fingerprint of format {}", quote(expected), kFormat));
  } else {
    for (std::size_t i = 0; i < kParts.size(); ++i) {
      if (ours[i + 1] == theirs[i + 1]) continue;
      causes.push_back(strf("{} differs; here it is {}", kParts[i].label, parts.*kParts[i].text));
    }
  }
  throw Error(ErrorCode::mismatch, strf("the fingerprint is {}, not {}", actual, expected), causes,
              {"restore what differs, or compute the stored results again and expect the new "
               "fingerprint"});
}

}  // namespace whereon

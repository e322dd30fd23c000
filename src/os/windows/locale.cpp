#include "os/locale.hpp"

#include <clocale>
#include <string>

namespace whereon::os {

DecimalPoint::DecimalPoint() {
  const int scope = ::_configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
  restore_ = [scope, before = std::string(std::setlocale(LC_NUMERIC, nullptr))] {
    std::setlocale(LC_NUMERIC, before.c_str());
    ::_configthreadlocale(scope);
  };
  std::setlocale(LC_NUMERIC, "C");
}

}  // namespace whereon::os

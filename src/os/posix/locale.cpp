#include "os/locale.hpp"

#include <clocale>
#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif

namespace whereon::os {

DecimalPoint::DecimalPoint() : restore_([] {}) {
  const locale_t own = ::newlocale(LC_NUMERIC_MASK, "C", ::duplocale(::uselocale(nullptr)));
  if (own == nullptr) return;
  restore_ = [own, before = ::uselocale(own)] {
    ::uselocale(before);
    ::freelocale(own);
  };
}

}  // namespace whereon::os

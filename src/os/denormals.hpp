#pragma once

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace whereon::os {

/// While it lives, the calling thread treats denormal numbers as zero, or does not. The mode
/// belongs to a thread, and a runtime sets it only on its own threads.
class Denormals {
 public:
  explicit Denormals(bool as_zero) : before_(mode() & kBits) { set(as_zero ? kBits : 0); }
  Denormals(const Denormals&) = delete;
  Denormals& operator=(const Denormals&) = delete;
  ~Denormals() { set(before_); }

  static bool can_be_zero() { return kBits != 0; }
  static bool are_zero() { return (mode() & kBits) != 0; }

 private:
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr unsigned kBits = 0x8040;  // for results, and for operands
  static unsigned mode() { return _mm_getcsr(); }
  static void set(unsigned bits) {
    if (const unsigned now = mode(); (now & kBits) != bits) _mm_setcsr((now & ~kBits) | bits);
  }
#else  // ONNX Runtime has the mode only on x86
  static constexpr unsigned kBits = 0;
  static unsigned mode() { return 0; }
  static void set(unsigned /*bits*/) {}
#endif

  unsigned before_;
};

}  // namespace whereon::os

// The checks that cpp_names.cpp is written in.
#pragma once

#include <concepts>
#include <type_traits>

template <class Actual, std::same_as<Actual> Released>
Actual of_type();

template <class Signature, class Owner>
using Method = Signature Owner::*;

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)

// A designated initialiser compiles only if its fields exist and are in this order.
#define STRUCT(Name, ...)                    \
  struct JOIN(fields_, __COUNTER__) {        \
    using Self = Name;                       \
    using All = decltype(Self{__VA_ARGS__}); \
  }
#define F(name, ...) .name = of_type<decltype(Self::name), __VA_ARGS__>()

// The enumerators have consecutive values, from `first` on.
template <class... Enum>
constexpr bool count_from(int first, Enum... values) {
  return ((static_cast<int>(values) == first++) && ...);
}
#define ENUM(Name, first, ...)             \
  static_assert([] {                       \
    using enum Name;                       \
    return count_from(first, __VA_ARGS__); \
  }())

// Taking the address selects the overload with this signature, and makes the linker look for it.
#define FUNCTION(name, ...) std::add_pointer_t<__VA_ARGS__> JOIN(function_, __COUNTER__) = &name
#define METHOD(Owner, name, ...) \
  Method<__VA_ARGS__, Owner> JOIN(method_, __COUNTER__) = &Owner::name

// For default arguments, templates, and braces that a new overload could make ambiguous.
#define CALL(Result, ...) static_assert(std::is_same_v<decltype(__VA_ARGS__), Result>)
#define SAME(...) static_assert(std::is_same_v<__VA_ARGS__>)

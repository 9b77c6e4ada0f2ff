// The part of std::array that generated code needs.
//
// libstdc++'s <array> includes <compare> even before C++20, so it breaks a C++17 program that has a script or a program
// of that name in one of its include folders.
#pragma once

namespace maps {

template <class T, int Size> struct FixedArray {
  T items[Size > 0 ? Size : 1];

  static constexpr int size() { return Size; }
  T *data() { return items; }
  const T *begin() const { return items; }
  const T *end() const { return items + Size; }
  T &operator[](int index) { return items[index]; }
  const T &operator[](int index) const { return items[index]; }
};

} // namespace maps

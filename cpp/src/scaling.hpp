// Keeping squares inside the range of a double.
#pragma once

#include <algorithm>
#include <cmath>

#include "leapfit/types.hpp"

namespace leapfit {

// Whether lengths of this size can be squared, multiplied and divided with room to spare.
inline bool is_moderate(double size) { return size > 1e-75 && size < 1e75; }

// A power of two that makes `size` moderate. Multiplying by it rounds nothing.
inline double moderating_scale(double size) {
  return size == 0 || is_moderate(size) ? 1 : std::ldexp(1.0, -std::clamp(std::ilogb(size), -1022, 1022));
}

template <class Entries>
EIGEN_DONT_INLINE double scaled_norm(const Entries& entries) {
  const double scale = moderating_scale(entries.cwiseAbs().maxCoeff());
  return (entries * scale).norm() / scale;
}

template <class Entries>
EIGEN_ALWAYS_INLINE double safe_norm(const Entries& entries) {
  const double norm = entries.norm();
  return is_moderate(norm) || entries.size() == 0 ? norm : scaled_norm(entries);
}

}  // namespace leapfit

// The rank rule of solve.hpp, and the scaling of columns under which it is applied.
#pragma once

#include "scaling.hpp"

namespace leapfit {

// Even with a tolerance of 0, a remainder below this share of its column has no inverse that is in range.
inline constexpr double kLeastTolerance = 1e-50;

// How a column of a factor is scaled so that its squares are in range.
struct ColumnScale {
  ColumnScale() = default;
  explicit ColumnScale(double unshifted_norm)
      : multiplier(moderating_scale(unshifted_norm)), norm(unshifted_norm * multiplier) {}

  // The column's noise: how far rounding of the data could have moved it, once it is scaled.
  double noise(double tolerance) const { return std::max(tolerance, kLeastTolerance) * norm; }

  double multiplier = 1;  // a power of two
  double norm = 0;        // of the scaled column before its shift
};

// The noise of a combination of columns, where noise_of(k) is that of the column with coefficient k.
template <class Coefficients, class NoiseOf>
double combined_noise(const Coefficients& coefficients, const NoiseOf& noise_of) {
  double sum = 0;
  for (Index k = 0; k < coefficients.size(); ++k) sum += std::abs(coefficients[k]) * noise_of(k);
  return sum;
}

// The test. `remainder` is the length of what a column adds to the earlier ones, and `noise` is the combined
// noise of the columns that make up that remainder.
inline bool is_aliased(double remainder, double noise) { return !(noise < remainder); }

}  // namespace leapfit

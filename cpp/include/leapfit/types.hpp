// The dense types that the core passes around.
#pragma once

#include <limits>
#include <vector>

#include "leapfit/eigen.hpp"

namespace leapfit {

using Index = Eigen::Index;
using Indices = std::vector<Index>;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using VectorIn = Eigen::Ref<const Vector>;
using MatrixIn = Eigen::Ref<const Matrix>;
using MatrixOut = Eigen::Ref<Matrix>;

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

template <class Container>
Index length(const Container& items) {
  return static_cast<Index>(items.size());
}

}  // namespace leapfit

// A factor's columns scaled so that their squares are in range, and the size of the rounding in each.
#pragma once

#include "leapfit/solve.hpp"
#include "qr/rank_rule.hpp"

namespace leapfit {

// It refers to the factor, which must outlive it.
struct ScaledFactor {
  ScaledFactor(const Factor& source, const VectorIn& tolerance)
      : factor(source), scale(source.r.cols()), norms(source.r.cols()), noise(source.design()) {
    for (Index j = 0; j < scale.size(); ++j) {
      const ColumnScale scaling(unshifted_norm(factor, j));
      scale[j] = scaling.multiplier;
      norms[j] = column(j).norm();
      if (j < noise.size()) noise[j] = scaling.noise(tolerance[j]);
    }
  }

  using Column = decltype(std::declval<const Matrix&>().col(0) * 1.0);
  Column column(Index j) const { return factor.r.col(j) * scale[j]; }
  Index rows() const { return factor.r.rows(); }
  Index response() const { return factor.design(); }
  Index most_rank() const { return std::min({factor.design(), rows(), factor.nobs}); }

  const Factor& factor;
  Vector scale;  // powers of two
  Vector norms;  // of the scaled columns, as shifted
  Vector noise;  // by design column: its tolerance times its scaled length before the shift
};

}  // namespace leapfit

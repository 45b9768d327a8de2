// The responses y + t u, where the unit vector u changes one estimate of a model and leaves its residuals.
// Positions t and norms of residuals are in a `unit` of the response, so that their squares are in range.
#pragma once

#include <optional>

#include "leapfit/selective.hpp"
#include "models/incremental_qr.hpp"

namespace leapfit::selective {

class Line {
 public:
  // `fit` is of the model's `columns`, and `place` is that of the estimate among them.
  Line(const Factor& factor, const VectorIn& tolerance, const Indices& columns, const Solution& fit,
       Index place, double unit);

  // Where the fit of these design columns, with the intercept if there is one, has a residual norm below
  // `cutoff`. Nothing if that is nowhere, or if the norm is the same all along the line. Costs O(p k) for
  // each column after those that the last call began with too.
  std::optional<Stretch> where_below(const Indices& columns, double cutoff);

  // A problem in which any subset that has the RSS s somewhere on the stretch has at most s + slack^2. It is
  // the problem at the middle of the stretch, with the part of each column along u shrunk. Costs O(p^2).
  struct Relaxation {
    Factor factor;
    Vector tolerance;
  };
  Relaxation relaxed(const Stretch& stretch, double slack) const;

 private:
  const Factor& factor_;
  const Vector tolerance_;
  const double unit_;
  const Vector coefficients_;  // of u on the model's columns
  const Factor extended_;      // with u as its last design column
  const ScaledFactor scaled_;  // of that
  IncrementalQr qr_;
  Indices offered_;  // to the QR, aliased or not
  Indices depths_;   // of the QR before each of those
};

}  // namespace leapfit::selective

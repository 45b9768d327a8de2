// Which of two models is better: the criteria, rounding error, ties and perfect fits. Every route to a best
// model ranks by this header.
//
// The error model. A QR fit is exact for columns that have each moved by a few epsilon of their length. That
// moves the norm of the residual by up to
//
//     error = 4 epsilon sum_j |b_j| |x_j|,
//
// which is large only where large coefficients cancel. Everything else follows from it.
//
// - The resolution, 1e-12 of a residual norm plus 64 epsilon of the response's, covers the error of any
//   ordinary fit. Norms that differ by less tie. It does not depend on the model, so neither does pruning.
// - A model whose error exceeds the resolution is ranked by its assured norm: the norm plus the excess. So it
//   wins only if it is better whatever rounding did, and never hides a model whose norm is certain.
// - A bound that is computed by QR is off by no more than the error of the subset that it is applied to. So,
//   to within the resolution, it is a bound on assured norms.
// - A fit is perfect if its assured norm is within the rounding of the data, and at most 1e-10 of the
//   response's. All perfect fits count as equally good.
//
// A tie goes to the smaller model: by a criterion the lower rank, and then the earlier terms.
#pragma once

#include "leapfit/solve.hpp"
#include "leapfit/terms.hpp"

namespace leapfit {

// What to minimize, for a model of k terms out of p, with r coefficients, on n rows.
struct Criterion {
  enum class Kind : std::uint8_t {
    rss,            // among the models of each k
    penalty,        // n log RSS + penalty r
    aic,            // a penalty of 2
    bic,            // a penalty of log n
    aicc,           // AIC + 2 K (K + 1) / (n - K - 1) with K = r + 1, or infinity if n <= K + 1
    ebic,           // BIC + 2 log (p choose k), with no forced-out term in p, or infinity if r = n
    cp,             // RSS + 2 r sigma^2, with the sigma of the model that has every term
    adj_r_squared,  // RSS / (n - r)
    l0,             // RSS + penalty k
  };

  Kind kind = Kind::rss;
  double penalty = 0;
  double nobs = 0;  // n, where rows stand for several observations each; 0 means the factor's
};

// The `error` of a fit whose coefficients have this sum of |b_j| |x_j|.
inline double rounding_error(double weighted_coef_sum) { return 4 * kEpsilon * weighted_coef_sum; }

// Norms in this class are relative to `response_norm()`, so that no square of one leaves the range of a
// double. Ranks leave out the intercept.
class Ranking {
 public:
  // A model's criterion as the logarithm of a norm, which no penalty can overflow. Lower is better.
  struct Score {
    double value;
    double resolution;

    bool ties(const Score& other) const;
  };

  // If `terms` is empty, each column but the intercept is a term. Throws std::invalid_argument for Cp if the
  // full model has no degrees of freedom.
  Ranking(const Factor& factor, const VectorIn& tolerance, const Criterion& criterion,
          const std::vector<Term>& terms);

  bool by_criterion() const { return criterion_.kind != Criterion::Kind::rss; }
  // Whether a model pays for its rank, and not just for its terms.
  bool charges_rank() const { return by_criterion() && criterion_.kind != Criterion::Kind::l0; }
  // About the mean if there is an intercept, in the data's units; 1 if the response is constant.
  double response_norm() const { return response_norm_; }
  double perfect_norm() const { return perfect_norm_; }
  double term_cost() const { return term_cost_; }  // what l0 adds to a squared norm for each term
  double resolution(double norm) const;
  double assured_norm(double norm, double error) const;

  Score score(double assured_norm, Index rank, Index terms) const;
  // The largest assured norm with which such a model scores `value`, or -1 if even a perfect fit does not.
  double norm_for(double value, Index rank, Index terms) const;
  // The value of a score that is worse than `value` by `distance`, in the criterion's usual units.
  double worse_by(double value, double distance) const;

 private:
  double charge(Index rank, Index terms) const;
  double offset(Index rank, Index terms) const;

  Criterion criterion_;  // with its penalty and nobs filled in
  bool intercept_;
  std::vector<double> log_choices_;  // for EBIC: log (p choose k), by k
  double response_norm_ = 1;
  double shifted_norm_ = 1;  // of the response as the factor holds it, which sets the size of rounding
  double perfect_norm_ = 0;
  double sigma_ = 0;
  double term_cost_ = 0;
};

// What ranking needs of each model in a list. Norms and errors are in the data's units.
struct Fits {
  Vector residual_norms;
  Vector errors;
  Indices ranks;  // without the intercept
  Indices sizes;  // in terms
};

// The positions of all the models, best first, or without a criterion by size and then best first. Of models
// that tie and have the same rank, the earlier in the list comes first. O(m log m) for m models.
Indices rank_models(const Ranking& ranking, const Fits& fits);

}  // namespace leapfit

// The models of an average: their columns, their weights, and the moments of their coefficients.
#pragma once

#include "averaging/tally.hpp"
#include "leapfit/average.hpp"
#include "models/subset_fitter.hpp"

namespace leapfit::averaging {

// The mean and covariance of some columns' coefficients over a set of models.
struct Moments {
  Vector mean;
  Matrix covariance;
  double residual_variance;
};

// Columns and the response are centred, if there is an intercept, and have length 1. A model's weight is
// exp(log_factor) loss^(-exponent / 2), where its loss is its RSS plus a constant.
class ModelSpace {
 public:
  ModelSpace(const Factor& factor, const VectorIn& tolerance, const AverageOptions& options);

  // Ranks leave out the intercept, and sizes count terms. The factor never grows with the rank.
  double log_factor(Index rank, Index size) const;
  double log_weight(double rss, Index rank, Index size) const;
  double loss(double rss) const { return std::max(rss + loss_offset, least_loss); }
  // What turns a loss into the residual variance that scales the model's unshrunk covariance.
  double variance_factor(Index rank) const;
  double power() const { return static_cast<double>(exponent) / 2; }

  // The columns that a fit has kept, without the intercept.
  Indices slopes_of(const SubsetFitter& fitter) const;
  double rss_of(const SubsetFitter& fitter) const;
  // The square triangular factor of these columns and the response, under no rank rule.
  Matrix triangle(const Indices& chosen) const;

  Tally empty_tally() const { return {design(), rules.count()}; }
  // Sets the coefficients' moments over models that all have the first of the columns, from those of the
  // rest. `r` is the columns' triangle.
  void set_coefficients(const Indices& chosen, const Matrix& r, const Moments& rest, Tally& tally) const;
  Tally tally_of_model(const Terms& terms, const Indices& chosen, const Matrix& r) const;
  // All of the result but what belongs to one method. Top weights are shares of the tally's.
  Average summary(const Tally& tally, const std::vector<TopModels::Model>& top) const;

  Index design() const { return columns.cols() - 1; }

  const AverageOptions& options;
  const ScaledFactor scaled;
  const TermRules rules;
  Matrix columns;  // by design column, and then the response
  Vector noise;    // by design column: how far rounding of the data could have moved it
  Index exponent;
  Index max_size;
  double loss_offset = 0;
  double least_loss;  // that of a perfect fit

 private:
  void standardize(const Factor& factor, double response_norm);

  Index freedom_;           // of the model with no slopes
  Vector lengths_;          // of the centred columns, in the data's units
  Vector means_;            // in the units of `columns`, times the root weight
  double root_weight_ = 1;  // the length of the intercept's column
  std::vector<double> log_factors_by_rank_;
  std::vector<double> log_priors_by_size_;
};

}  // namespace leapfit::averaging

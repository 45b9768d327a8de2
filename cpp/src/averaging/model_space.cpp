#include "averaging/model_space.hpp"

namespace leapfit::averaging {

ModelSpace::ModelSpace(const Factor& factor, const VectorIn& tolerance, const AverageOptions& settings)
    : options(settings),
      scaled(factor, tolerance),
      rules(factor, settings.terms),
      freedom_(factor.nobs - factor.intercept) {
  const bool zellner = options.g > 0;
  const Ranking ranking(factor, tolerance, options.criterion, options.terms);
  standardize(factor, ranking.response_norm());
  exponent = zellner ? freedom_ : factor.nobs;
  if (zellner) loss_offset = 1 / options.g;
  least_loss = loss_offset + ranking.perfect_norm() * ranking.perfect_norm();

  // A score is the criterion over 2 n. A model with no residual degrees of freedom has no criterion.
  const Index largest_rank = std::min(design() - factor.intercept, zellner ? freedom_ : freedom_ - 1);
  for (Index rank = 0; rank <= largest_rank; ++rank) {
    log_factors_by_rank_.push_back(zellner
                                       ? -std::log1p(options.g) * static_cast<double>(rank) / 2
                                       : -static_cast<double>(factor.nobs) * ranking.score(1, rank, 0).value);
  }

  const Index forced = length(rules.forced());
  const Index free = length(rules.free());
  max_size = std::min(options.max_size, forced + free);
  if (!rules.hierarchical() && !rules.recoded()) max_size = std::min(max_size, forced + largest_rank);
  log_priors_by_size_.assign(forced + 1, 0);
  for (Index k = 1; forced + k <= max_size; ++k) {
    const double odds = options.beta_binomial ? static_cast<double>(k) / static_cast<double>(free - k + 1)
                                              : options.prior / (1 - options.prior);
    log_priors_by_size_.push_back(log_priors_by_size_.back() + std::log(odds));
  }
}

void ModelSpace::standardize(const Factor& factor, double response_norm) {
  columns = factor.r;
  means_ = factor.shift;
  if (factor.intercept) {
    root_weight_ = safe_norm(factor.r.col(0));
    const Vector unit = factor.r.col(0) / root_weight_;
    for (Index j = 1; j < columns.cols(); ++j) {
      const double along = unit.dot(columns.col(j));
      columns.col(j) -= along * unit;
      means_[j] += along / root_weight_;
    }
  }
  lengths_.resize(columns.cols());
  noise.resize(design());
  for (Index j = 0; j <= design(); ++j) {
    const double norm = j == design() ? response_norm : safe_norm(columns.col(j));
    lengths_[j] = norm > 0 ? norm : 1;
    columns.col(j) /= lengths_[j];
    // Times the root weight, so that a mean is in range whatever the scale of the weights.
    means_[j] *= root_weight_ / lengths_[j];
    if (j < design()) noise[j] = scaled.noise[j] / (scaled.scale[j] * lengths_[j]);
  }
}

double ModelSpace::log_factor(Index rank, Index size) const {
  if (size > max_size || rank >= length(log_factors_by_rank_)) return -kInfinity;
  return log_factors_by_rank_[rank] + log_priors_by_size_[size];
}

double ModelSpace::log_weight(double rss, Index rank, Index size) const {
  return log_factor(rank, size) - power() * std::log(loss(rss));
}

double ModelSpace::variance_factor(Index rank) const {
  const Index freedom = freedom_ - (options.g > 0 ? 2 : rank);
  return 1 / static_cast<double>(std::max<Index>(freedom, 1));
}

Indices ModelSpace::slopes_of(const SubsetFitter& fitter) const {
  return {fitter.columns().begin() + scaled.factor.intercept, fitter.columns().end()};
}

double ModelSpace::rss_of(const SubsetFitter& fitter) const {
  const double norm = fitter.residual_norm() / lengths_[design()];
  return norm * norm;
}

Matrix ModelSpace::triangle(const Indices& chosen) const {
  const Index count = length(chosen);
  Matrix work = Matrix::Zero(std::max(columns.rows(), count + 1), count + 1);
  for (Index j = 0; j <= count; ++j) {
    work.col(j).head(columns.rows()) = columns.col(j < count ? chosen[j] : design());
  }
  for (Index j = 0; j <= count; ++j) {
    auto vector = work.col(j).tail(work.rows() - j);
    const double diagonal = -std::copysign(vector.norm(), vector[0]);
    if (!is_moderate(std::abs(diagonal))) continue;
    vector[0] -= diagonal;
    const double tau = 1 / (diagonal * vector[0]);
    for (Index later = j + 1; later <= count; ++later) {
      auto part = work.col(later).tail(vector.size());
      part += (tau * vector.dot(part)) * vector;
    }
    vector[0] = diagonal;
  }
  return work.topRows(count + 1).triangularView<Eigen::Upper>();
}

// In each model, the first columns' coefficients are a linear function of the others', plus noise of their
// own.
void ModelSpace::set_coefficients(const Indices& chosen, const Matrix& r, const Moments& rest,
                                  Tally& tally) const {
  const Index count = length(chosen);
  const Index free = rest.mean.size();
  const Index fixed = count - free;
  // Column i expresses coefficient i in the fixed columns' noise, the other coefficients and a constant.
  Matrix forms = Matrix::Identity(count + 1, count + 1);
  for (Index i = fixed - 1; i >= 0; --i) {
    forms(count, i) = r(i, count);
    for (Index j = i + 1; j < count; ++j) forms.col(i) -= r(i, j) * forms.col(j);
    forms.col(i) /= r(i, i);
  }
  forms.col(count).setZero();
  for (Index i = 0; i < count; ++i) forms.col(count) += means_[chosen[i]] * forms.col(i);

  for (Index i = 0; i < count + scaled.factor.intercept; ++i) {
    const Index column = i < count ? chosen[i] : 0;
    const auto slopes = forms.col(i).segment(fixed, free);
    double between = 0;
    for (Index j = 0; j < free; ++j) between += slopes[j] * rest.covariance.col(j).dot(slopes);
    tally.mean[column] = forms(count, i) + slopes.dot(rest.mean);
    tally.variance[column] =
        std::max(between, 0.0) + rest.residual_variance * forms.col(i).head(fixed).squaredNorm();
  }
  tally.residual_variance = rest.residual_variance;
}

Tally ModelSpace::tally_of_model(const Terms& terms, const Indices& chosen, const Matrix& r) const {
  const Index rank = length(chosen);
  const double rss = r(rank, rank) * r(rank, rank);
  Tally tally = empty_tally();
  tally.log_weight = log_weight(rss, rank, length(terms));
  set_coefficients(chosen, r, {{}, {}, loss(rss) * variance_factor(rank)}, tally);
  for (const int term : terms) tally.inclusion[term] = 1;
  tally.sizes[length(terms)] = 1;
  return tally;
}

Average ModelSpace::summary(const Tally& tally, const std::vector<TopModels::Model>& top) const {
  Average average;
  average.inclusion = tally.inclusion.cwiseMin(1.0);
  for (const int term : rules.forced()) average.inclusion[term] = 1;
  average.inclusion_std_err = Vector::Zero(rules.count());
  average.size_weights = tally.sizes;

  const double shrinkage = 1 / (1 + loss_offset);
  const Vector units = lengths_[design()] / lengths_.head(design()).array();
  average.coef = shrinkage * tally.mean;
  average.std_err = shrinkage * tally.variance.cwiseSqrt();
  if (scaled.factor.intercept) {
    average.coef[0] = means_[design()] - average.coef[0];
    average.std_err[0] = std::hypot(average.std_err[0], std::sqrt(shrinkage * tally.residual_variance));
  }
  average.coef.array() *= units.array();
  average.std_err.array() *= units.array();

  SubsetFitter fitter(scaled, rules);
  average.top_weights.resize(length(top));
  average.top_residual_norms.resize(length(top));
  for (Index i = 0; i < length(top); ++i) {
    fitter.fit(top[i].terms);
    average.top_terms.emplace_back(top[i].terms.begin(), top[i].terms.end());
    average.top_weights[i] = std::min(std::exp(top[i].log_weight - tally.log_weight), 1.0);
    average.top_residual_norms[i] = fitter.residual_norm();
    average.top_ranks.push_back(fitter.rank());
  }
  return average;
}

}  // namespace leapfit::averaging

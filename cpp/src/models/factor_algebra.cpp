#include "leapfit/factor_algebra.hpp"

#include "models/incremental_qr.hpp"
#include "qr/rank_rule.hpp"
#include "qr/reflect.hpp"

namespace leapfit {
namespace {

// A column whose noise is below this share of its remainder is kept wherever it stands in a model.
constexpr double kShareInAnyOrder = 1.0 / 16;

// Turns the first `count` columns into a triangle, and applies the same reflections to the others.
void triangularize(Matrix& matrix, Index count) {
  for (Index j = 0; j < count; ++j) {
    reflect_first_column(matrix.bottomRightCorner(matrix.rows() - j, matrix.cols() - j));
  }
}

// The volume that the columns span. It overwrites them.
double volume_of(Matrix& columns) {
  triangularize(columns, columns.cols());
  return std::abs(columns.diagonal().prod());
}

// Pushes a group's columns and returns the length of their effects, or NaN if one is nearly aliased.
double push_group(IncrementalQr& qr, const Indices& group) {
  const double most_share = kShareInAnyOrder / length(group);
  double gain = 0;
  for (const Index column : group) {
    if (!qr.push(column) || qr.last_noise_share() >= most_share) return kNaN;
    gain = std::hypot(gain, qr.effect());
  }
  return gain;
}

// The coefficients are R^-1 times the effects, so setting some to zero costs the projection of the effects
// on those rows of R^-1.
double cost_of_dropping(const Solution& solution, bool intercept, const Indices& group) {
  const Index width = length(group);
  if (width == 1) return std::abs(solution.coef(group[0], 0) / solution.unit_std_err[group[0]]);
  const Index slopes = solution.rank() - intercept;
  const double scale = moderating_scale(solution.model_norm[0]);
  Matrix work(slopes, width + 1);
  for (Index j = 0; j < width; ++j) {
    work.col(j) = solution.inverse.row(group[j]).tail(slopes).transpose() / solution.unit_std_err[group[j]];
  }
  work.col(width) = solution.effects.col(0).tail(slopes) * scale;
  triangularize(work, width);
  return safe_norm(work.col(width).head(width)) / scale;
}

}  // namespace

double centred_norm(const Factor& factor, Index column) {
  const auto values = factor.r.col(column);
  if (!factor.intercept) return safe_norm(values);
  const auto ones = factor.r.col(0) / safe_norm(factor.r.col(0));
  return safe_norm(values - ones.dot(values) * ones);
}

double typical_weight(const Factor& factor) { return std::exp(factor.log_weights / factor.nobs); }

double typical_value(const Factor& factor, Index column) {
  const double norm_of_ones = std::sqrt(typical_weight(factor)) * std::sqrt(static_cast<double>(factor.nobs));
  const double spread = factor.r.col(column).cwiseAbs().maxCoeff() / norm_of_ones;
  return std::max(spread, std::abs(factor.shift[column]));
}

double residual_noise(const Factor& factor, const VectorIn& tolerance, const VectorIn& coef) {
  const auto noise_of = [&](Index j) {
    const ColumnScale scale(unshifted_norm(factor, j));
    return scale.noise(tolerance[j]) / scale.multiplier;
  };
  return combined_noise(coef, noise_of) + kEpsilon * unshifted_norm(factor, factor.design());
}

Matrix unshifted_coef(const Factor& factor, const MatrixIn& centred_coef) {
  Matrix coef = centred_coef;
  if (!factor.intercept) return coef;
  const Index design = factor.design();
  for (Index model = 0; model < coef.cols(); ++model) {
    coef(0, model) += factor.shift[design] - factor.shift.head(design).dot(centred_coef.col(model));
  }
  return coef;
}

Vector residual_norms(const Factor& test, const Factor& train, const MatrixIn& centred_coef) {
  const Index design = test.design();
  Vector norms(centred_coef.cols());
  Vector residuals;
  for (Index model = 0; model < norms.size(); ++model) {
    residuals = test.shifted(design, train.shift[design]);
    for (Index j = 0; j < design; ++j) {
      const double coefficient = centred_coef(j, model);
      if (coefficient != 0) residuals -= coefficient * test.shifted(j, train.shift[j]);
    }
    norms[model] = safe_norm(residuals);
  }
  return norms;
}

Additions add_each(const Factor& factor, const VectorIn& tolerance, const Indices& model,
                   const std::vector<Indices>& groups) {
  Additions additions{Vector::Constant(length(groups), kNaN), Vector::Constant(length(groups), kNaN)};
  const ScaledFactor scaled(factor, tolerance);
  const double response_scale = scaled.scale[scaled.response()];
  IncrementalQr qr(scaled);
  for (const Index column : model) {
    if (!qr.push(column)) return additions;
  }
  for (Index i = 0; i < length(groups); ++i) {
    if (length(model) + length(groups[i]) >= factor.nobs) continue;
    qr.pop_to(length(model));
    const double gain = push_group(qr, groups[i]);
    if (std::isnan(gain)) continue;
    additions.gains[i] = gain / response_scale;
    additions.residual_norms[i] = qr.residual_norm() / response_scale;
  }
  return additions;
}

Vector drop_each(const Solution& solution, bool intercept, const std::vector<Indices>& groups) {
  Vector costs(length(groups));
  for (Index i = 0; i < costs.size(); ++i) costs[i] = cost_of_dropping(solution, intercept, groups[i]);
  return costs;
}

// The root of a group's factor is the volume of its centred columns, times that of its coefficients'
// confidence region. Both are taken in units in which the columns have length 1.
Vector variance_inflation(const Factor& factor, const Solution& solution,
                          const std::vector<Indices>& groups) {
  const Index slopes = factor.design() - factor.intercept;
  Vector inflation(length(groups));
  for (Index i = 0; i < inflation.size(); ++i) {
    const Indices& group = groups[i];
    Matrix spread(slopes, length(group));
    Matrix uncertainty(slopes, length(group));
    for (Index j = 0; j < length(group); ++j) {
      const auto centred = factor.r.col(group[j]).segment(factor.intercept, slopes);
      const double norm = safe_norm(centred);
      spread.col(j) = centred / norm;
      uncertainty.col(j) = solution.inverse.row(group[j]).tail(slopes).transpose() * norm;
    }
    const double root = volume_of(spread) * volume_of(uncertainty);
    inflation[i] = root * root;
  }
  return inflation;
}

}  // namespace leapfit

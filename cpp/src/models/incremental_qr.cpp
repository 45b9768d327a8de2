#include "models/incremental_qr.hpp"

#include "qr/reflect.hpp"

namespace leapfit {

IncrementalQr::IncrementalQr(const ScaledFactor& factor)
    : factor_(factor),
      qr_(factor.rows(), 0),
      responses_(factor.rows(), 1),
      heights_(factor.most_rank()),
      diagonal_(factor.most_rank()),
      tau_(factor.most_rank()),
      last_coefficients_(factor.most_rank()) {
  factor.load(factor.response(), responses_);
}

// Room grows on demand, since a search among thousands of columns may fit only a few at a time.
void IncrementalQr::reserve(Index columns) {
  constexpr Index kFirstColumns = 16;
  if (columns <= qr_.cols()) return;
  const Index room = std::min(std::max(2 * columns, kFirstColumns), factor_.most_rank() + 1);
  const Index new_rows = factor_.has_ridge() ? room - qr_.cols() : 0;
  qr_.conservativeResize(qr_.rows() + new_rows, room);
  responses_.conservativeResize(qr_.rows(), room + 1);
  responses_.bottomRows(new_rows).setZero();
}

void IncrementalQr::reflect(Index k, double* entries) const {
  const auto vector = qr_.col(k).segment(k, heights_[k]);
  Eigen::Map<Vector> part(entries + k, heights_[k]);
  part += (tau_[k] * vector.dot(part)) * vector;
}

void IncrementalQr::back_substitute(Eigen::Ref<Vector> values) const {
  for (Index j = values.size() - 1; j >= 0; --j) {
    const double value = values[j] / diagonal_[j];
    values[j] = value;
    // A plain loop, since Eigen takes longer to set up than to run over so few entries.
    for (Index i = 0; i < j; ++i) values[i] -= value * qr_(i, j);
  }
}

IncrementalQr::Remainder IncrementalQr::remainder_of(Index column) {
  const Index k = depth();
  reserve(k + 1);
  auto x = qr_.col(k);
  factor_.load(column, x.head(factor_.rows()));
  if (factor_.has_ridge()) x.segment(factor_.rows(), k).setZero();
  for (Index i = 0; i < k; ++i) reflect(i, x.data());

  last_depth_ = k;
  last_coefficients_.head(k) = x.head(k);
  back_substitute(last_coefficients_.head(k));
  const auto noise_of = [&](Index j) { return factor_.noise[columns_[j]]; };
  const double noise = factor_.noise[column] + combined_noise(last_coefficients(), noise_of);
  return {x.segment(k, rows_left()), noise};
}

bool IncrementalQr::push(Index column) {
  const Index k = depth();
  const Remainder rest = remainder_of(column);
  last_noise_share_ = kInfinity;
  if (k == factor_.most_rank()) return false;

  auto x = qr_.col(k);
  if (factor_.has_ridge()) x[k + rows_left()] = factor_.ridge_entry(column);
  heights_[k] = height_of(x.segment(k, rows_left() + factor_.has_ridge()));
  const double remainder = x.segment(k, heights_[k]).norm();
  if (remainder > 0) last_noise_share_ = rest.noise / remainder;
  if (is_aliased(remainder, rest.noise)) return false;

  diagonal_[k] = -std::copysign(remainder, x[k]);
  x[k] -= diagonal_[k];
  tau_[k] = 1 / (diagonal_[k] * x[k]);
  responses_.col(k + 1) = responses_.col(k);
  reflect(k, responses_.col(k + 1).data());
  columns_.push_back(column);
  return true;
}

double IncrementalQr::residual_norm() const {
  if (factor_.saturated_by(depth())) return 0;
  return safe_norm(residual());
}

Vector IncrementalQr::coefficients() const {
  Vector coef = responses_.col(depth()).head(depth());
  back_substitute(coef);
  return coef;
}

}  // namespace leapfit

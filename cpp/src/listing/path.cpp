#include "listing/path.hpp"

#include "qr/reflect.hpp"
#include "scaling.hpp"

namespace leapfit {

ScaledFactor::ScaledFactor(const Factor& factor, const VectorIn& tolerance)
    : r(factor.r), scale(r.cols()), noise(factor.design()), nobs(factor.nobs) {
  for (Index j = 0; j < r.cols(); ++j) {
    const double norm = unshifted_norm(factor, j);
    r.col(j) *= scale[j] = moderating_scale(norm);
    if (j < noise.size()) noise[j] = std::max(tolerance[j], 1e-50) * (norm * scale[j]);
  }
}

Path::Path(const ScaledFactor& factor, Index most_columns)
    : factor_(factor),
      heights_(std::min({most_columns, factor.r.rows(), factor.nobs})),
      qr_(factor.r.rows(), length(heights_)),
      responses_(qr_.rows(), qr_.cols() + 1),
      per_diagonal_(qr_.cols()),
      tau_(qr_.cols()),
      inverse_(qr_.cols()) {
  responses_.col(0) = factor.r.rightCols<1>();
}

void Path::reflect(Index k, double* entries) const {
  const auto v = qr_.col(k).segment(k, heights_[k]);
  Eigen::Map<Vector> part(entries + k, heights_[k]);
  part += (tau_[k] * v.dot(part)) * v;
}

bool Path::push(Index column) {
  const Index k = depth();
  if (k == qr_.cols()) return false;
  auto x = qr_.col(k);
  x = factor_.r.col(column);
  for (Index i = 0; i < k; ++i) reflect(i, x.data());
  heights_[k] = height_of(x.tail(x.size() - k));
  const double diagonal = -std::copysign(x.segment(k, heights_[k]).norm(), x[k]);
  if (std::abs(diagonal) <= factor_.noise[column]) return false;

  inverse_[k] = per_diagonal_[k] = 1 / diagonal;
  inverse_.head(k) = x.head(k) * -inverse_[k];
  double share = std::abs(inverse_[k]) * factor_.noise[column];
  for (Index j = k - 1; j >= 0; --j) {
    const double entry = inverse_[j] *= per_diagonal_[j];
    for (Index i = 0; i < j; ++i) inverse_[i] -= entry * qr_(i, j);
    share += std::abs(entry) * factor_.noise[columns_[j]];
  }
  if (!(share < 1)) return false;

  x[k] -= diagonal;
  tau_[k] = per_diagonal_[k] / x[k];
  responses_.col(k + 1) = responses_.col(k);
  reflect(k, responses_.col(k + 1).data());
  columns_.push_back(column);
  return true;
}

double Path::residual_norm() const {
  return depth() < factor_.nobs ? safe_norm(responses_.col(depth()).tail(qr_.rows() - depth())) : 0;
}

}  // namespace leapfit

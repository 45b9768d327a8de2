#include "selective/line.hpp"

#include "leapfit/factor_algebra.hpp"

namespace leapfit::selective {
namespace {

// The estimate is a multiple of u'y for u = X (X'X)^-1 e, where e picks out its place.
Vector direction_coefficients(const Solution& fit, Index place) {
  const Vector unit_row = fit.inverse.row(place).transpose() / fit.unit_std_err[place];
  Vector coefficients = Vector::Zero(fit.inverse.rows());
  for (Index k = 0; k < unit_row.size(); ++k) coefficients += unit_row[k] * fit.inverse.col(k);
  return coefficients;
}

Factor with_combination(const Factor& factor, const Indices& columns, const Vector& coefficients) {
  const Index design = factor.design();
  Factor extended = factor;
  extended.r.conservativeResize(Eigen::NoChange, design + 2);
  extended.r.col(design + 1) = factor.r.col(design);
  extended.r.col(design).setZero();
  for (Index k = 0; k < length(columns); ++k) {
    extended.r.col(design) += coefficients[k] * factor.r.col(columns[k]);
  }
  extended.shift.conservativeResize(design + 2);
  extended.shift[design + 1] = std::exchange(extended.shift[design], 0);
  return extended;
}

// The combination has unit length, so its tolerance is the noise that it has from its columns.
Vector with_combined_tolerance(const Factor& factor, const Vector& tolerance, const Indices& columns,
                               const Vector& coefficients) {
  const auto noise_of = [&](Index k) {
    return std::max(tolerance[columns[k]], kDefaultTolerance) * unshifted_norm(factor, columns[k]);
  };
  Vector extended(tolerance.size() + 1);
  extended << tolerance, combined_noise(coefficients, noise_of);
  return extended;
}

// Rotates row `upper` and the next by the angle that takes (a, b) to the first axis, and returns its length.
double rotate_rows(Matrix& r, Index upper, double a, double b) {
  if (b == 0) return a;
  const double norm = std::hypot(a, b);
  const double cosine = a / norm;
  const double sine = b / norm;
  for (Index j = 0; j < r.cols(); ++j) {
    const double first = r(upper, j);
    const double second = r(upper + 1, j);
    r(upper, j) = cosine * first + sine * second;
    r(upper + 1, j) = cosine * second - sine * first;
  }
  return norm;
}

}  // namespace

Line::Line(const Factor& factor, const VectorIn& tolerance, const Indices& columns, const Solution& fit,
           Index place, double unit)
    : factor_(factor),
      tolerance_(tolerance),
      unit_(unit),
      coefficients_(direction_coefficients(fit, place)),
      extended_(with_combination(factor, columns, coefficients_)),
      scaled_(extended_, with_combined_tolerance(factor, tolerance_, columns, coefficients_)),
      qr_(scaled_) {
  if (factor.intercept) qr_.push(0);
}

std::optional<Stretch> Line::where_below(const Indices& columns, double cutoff) {
  const auto differs = std::mismatch(offered_.begin(), offered_.end(), columns.begin(), columns.end()).first;
  const Index shared = differs - offered_.begin();
  if (shared < length(offered_)) qr_.pop_to(depths_[shared]);
  depths_.resize(shared);
  for (Index k = shared; k < length(columns); ++k) {
    depths_.push_back(qr_.depth());
    qr_.push(columns[k]);
  }
  offered_ = columns;

  // The residual at t is that of y plus t times that of u.
  const IncrementalQr::Remainder slope = qr_.remainder_of(factor_.design());
  const double speed = slope.values.norm();
  if (is_aliased(speed, slope.noise)) return std::nullopt;
  const Vector residual = qr_.residual() / (scaled_.scale[scaled_.response()] * unit_);
  const double nearest = -residual.dot(slope.values) / (speed * speed);
  const double least = (residual + nearest * slope.values).norm();
  if (!(least < cutoff)) return std::nullopt;
  const double half_width = std::sqrt((cutoff - least) * (cutoff + least)) / speed;
  return Stretch{nearest - half_width, nearest + half_width};
}

// With h half the stretch's width, a subset's RSS in the result is the least over all t of
// RSS(t) + (slack (t - middle) / h)^2.
Line::Relaxation Line::relaxed(const Stretch& stretch, double slack) const {
  const Index design = factor_.design();
  const bool triangular = !holds_raw_rows(factor_);
  const Index first = triangular && factor_.intercept;  // u is orthogonal to the intercept
  const auto direction = extended_.r.col(design);
  Relaxation result{factor_, tolerance_};
  Matrix& r = result.factor.r;

  // Turn u onto the first row, where moving and shrinking cancel no digits.
  double along = direction[r.rows() - 1];
  for (Index i = r.rows() - 2; i >= first; --i) along = rotate_rows(r, i, direction[i], along);
  r(first, design) += std::copysign(unit_, along) * (stretch.from + stretch.to) / 2;
  r.row(first) *= slack / std::hypot(slack, (stretch.to - stretch.from) / 2);
  for (Index i = first; triangular && i + 1 < design; ++i) {
    rotate_rows(r, i, r(i, i), r(i + 1, i));
    r(i + 1, i) = 0;
  }

  // A column that has shrunk keeps the rounding that it had.
  for (Index j = 0; j < design; ++j) {
    const double norm = unshifted_norm(result.factor, j);
    if (norm > 0) result.tolerance[j] *= unshifted_norm(factor_, j) / norm;
  }
  return result;
}

}  // namespace leapfit::selective

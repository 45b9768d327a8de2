// The fit without each row: by closed forms, and by factoring again where those lose digits.
#include <cassert>

#include "leapfit/influence.hpp"
#include "qr/rank_rule.hpp"
#include "scaling.hpp"

namespace leapfit {
namespace {

// A closed form is trusted while its subtraction leaves this share, and so loses at most three digits.
constexpr double kLeastRemainder = 1e-3;

// The fits without each of a few rows. The factor of all other rows is found once. Then each half of the few
// is merged in for the sake of the other half, so k rows cost O(k log k) row updates.
class Refitter {
 public:
  Refitter(const Problem& problem, const Indices& kept, const VectorIn& tolerance, double residual_norm,
           LeaveOneOut& out)
      : problem_(problem), kept_(kept), tolerance_(length(kept)), residual_norm_(residual_norm), out_(out) {
    problem_.table.columns.clear();
    for (Index k = 0; k < length(kept); ++k) {
      problem_.table.columns.push_back(problem.table.columns[kept[k]]);
      tolerance_[k] = tolerance[kept[k]];
    }
    problem_.table.columns.push_back(problem.table.columns.back());
  }

  void run(int threads) {
    assert(std::is_sorted(out_.refitted.begin(), out_.refitted.end()));
    Indices others;
    others.reserve(problem_.table.rows);
    auto next_refitted = out_.refitted.begin();
    for (Index i = 0; i < problem_.table.rows; ++i) {
      if (next_refitted != out_.refitted.end() && *next_refitted == i) {
        ++next_refitted;
      } else {
        others.push_back(i);
      }
    }
    refit_range(factorize(with_rows(others.data(), length(others)), threads), 0, length(out_.refitted));
  }

 private:
  Problem with_rows(const Index* rows, Index count) const {
    Problem part = problem_;
    part.table.order = rows;
    part.table.rows = count;
    return part;
  }

  // `rest` is the factor of all rows but refitted[first..end).
  void refit_range(const Factor& rest, Index first, Index end) {
    if (end - first == 1) return refit_row(rest, first);
    const Index middle = (first + end) / 2;
    const Index* rows = out_.refitted.data();
    refit_range(merge(rest, factorize(with_rows(rows + middle, end - middle), 1)), first, middle);
    refit_range(merge(rest, factorize(with_rows(rows + first, middle - first), 1)), middle, end);
  }

  // Spares the O(p^3) solve in the common case: a row that is the only one of its level.
  bool plainly_singular(const Factor& rest) const {
    if (rest.nobs < rest.design()) return true;
    for (Index j = 0; j < rest.design(); ++j) {
      const ColumnScale scale(unshifted_norm(rest, j));
      if (is_aliased(std::abs(rest.r(j, j)) * scale.multiplier, scale.noise(tolerance_[j]))) return true;
    }
    return false;
  }

  // `rest` is the factor of all rows but refitted[which].
  void refit_row(const Factor& rest, Index which) {
    const Index i = out_.refitted[which];
    const Index p = length(kept_);
    const Solution fit = plainly_singular(rest) ? Solution{} : solve(rest, tolerance_);
    if (fit.rank() < p) {
      out_.hat[i] = 1;
      out_.slack[i] = 0;
      out_.residuals[i] = kNaN;
      out_.residual_norm[i] = residual_norm_;
      return;
    }
    Eigen::RowVectorXd row(p + 1);
    problem_.table.load(i, fit.shift.data(), Eigen::Map<Matrix>(row.data(), 1, p + 1));
    const double odds = problem_.weight(i) * (row.head(p) * fit.inverse).squaredNorm();  // hat / (1 - hat)
    out_.slack[i] = 1 / (1 + odds);
    out_.hat[i] = 1 / (1 + 1 / odds);
    out_.residuals[i] = row[p] - row.head(p).dot(fit.centred_coef.col(0));
    out_.residual_norm[i] = fit.residual_norm[0];
    for (Index k = 0; k < p; ++k) out_.refitted_coef(kept_[k], which) = fit.coef(k, 0);
  }

  Problem problem_;  // with the kept columns alone
  const Indices& kept_;
  Vector tolerance_;
  double residual_norm_;
  LeaveOneOut& out_;
};

}  // namespace

LeaveOneOut leave_one_out(const Problem& problem, const Inverse& inverse, const Indices& kept,
                          const VectorIn& tolerance, const VectorIn& residuals, double residual_norm,
                          int threads) {
  const Index n = problem.table.rows;
  Table design = problem.table;
  design.columns.pop_back();
  LeaveOneOut out{unit_variances(design, inverse, threads), Vector(n), Vector(n), Vector(n), {}, {}};

  Index nobs = 0;
  for (Index i = 0; i < n; ++i) nobs += problem.weight(i) > 0;
  const bool saturated = nobs == length(kept);
  // In a perfect fit the residuals are rounding noise that need not add up to the RSS.
  const double per_norm = residual_norm > 0 ? 1 / residual_norm : 0;
  // Only such noise can make more rows than this seem to hold nearly all of the RSS.
  const Index most_outliers = 2 * length(kept) + 2;
  Index outliers = 0;

  for (Index i = 0; i < n; ++i) {
    const double weight = problem.weight(i);
    double hat = 0;
    if (weight != 0) hat = saturated ? 1 : weight * out.hat[i];
    const double deleted_residual = hat < 1 ? residuals[i] / (1 - hat) : kNaN;
    double remainder = 1;  // the share of the RSS that is left without the row
    if (weight != 0 && !saturated)
      remainder = 1 - weight * (residuals[i] * per_norm) * (deleted_residual * per_norm);
    out.hat[i] = hat;
    out.slack[i] = 1 - hat;
    out.residuals[i] = deleted_residual;
    out.residual_norm[i] = residual_norm * std::sqrt(std::max(remainder, 0.0));
    if (saturated) continue;

    if (1 - hat < kLeastRemainder) {
      out.refitted.push_back(i);
    } else if (remainder < kLeastRemainder && nobs > length(kept) + 1 && outliers < most_outliers) {
      out.refitted.push_back(i);
      ++outliers;
    }
  }

  out.refitted_coef.setConstant(problem.design(), length(out.refitted), kNaN);
  if (!out.refitted.empty()) Refitter(problem, kept, tolerance, residual_norm, out).run(threads);
  return out;
}

}  // namespace leapfit

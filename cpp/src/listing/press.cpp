// The PRESS of many models. Each extends the residuals and hat values of the columns that it shares with the
// model before it. A task is one stripe of rows for one run of models.
#include <cassert>

#include "leapfit/influence.hpp"
#include "leapfit/listing.hpp"
#include "leapfit/predict.hpp"
#include "models/incremental_qr.hpp"
#include "parallel.hpp"
#include "scaling.hpp"

namespace leapfit {
namespace {

constexpr Index kStripeRows = 1024;   // enough to repay walking the factor again for each stripe
constexpr Index kRunModels = 4096;    // enough to repay loading the rows again for each run
constexpr double kLeastSlack = 1e-3;  // below this, 1 - hat has lost more than three digits

using Which = Eigen::Ref<const Membership>;

void design_columns(const Which& which, Index model, bool intercept, Indices& columns) {
  columns.clear();
  if (intercept) columns.push_back(0);
  for (Index j = 0; j < which.cols(); ++j) {
    if (which(model, j)) columns.push_back(j + intercept);
  }
}

// Some rows, with their residuals and 1 - hat at each depth of a QR.
class Stripe {
 public:
  Stripe(const Problem& problem, const Factor& factor, const ScaledFactor& scaled, Index most_columns)
      : problem_(problem), factor_(factor), scaled_(scaled), qr_(scaled), most_columns_(most_columns) {}

  void load(Index first) {
    const Index count = std::min(kStripeRows, problem_.table.rows - first);
    rows_.resize(count, problem_.table.cols());
    problem_.table.load(first, factor_.shift.data(), rows_);
    rows_ *= scaled_.scale.asDiagonal();
    if (problem_.weights) {
      const Vector roots =
          Vector::NullaryExpr(count, [&](Index i) { return std::sqrt(problem_.weight(first + i)); });
      rows_.array().colwise() *= roots.array();
    }
    residuals_.resize(count, most_columns_ + 1);
    slack_.resize(count, most_columns_ + 1);
    residuals_.col(0) = rows_.rightCols<1>();
    slack_.col(0).setOnes();
    qr_.pop_to(0);
  }

  // These rows' share of a model's PRESS, or NaN if the closed form cannot be trusted.
  double press(const Indices& columns) {
    assert(length(columns) <= most_columns_);
    const Indices& present = qr_.columns();
    const auto first_change =
        std::mismatch(present.begin(), present.end(), columns.begin(), columns.end()).first;
    qr_.pop_to(first_change - present.begin());
    for (Index k = qr_.depth(); k < length(columns); ++k) {
      const bool independent = qr_.push(columns[k]);
      if (!independent) return kNaN;
      update_rows(columns, k);
    }
    const auto slack = slack_.col(length(columns));
    return slack.minCoeff() < kLeastSlack ? kNaN : (residuals_.col(length(columns)) / slack).square().sum();
  }

 private:
  // After columns[k] has joined the QR: finds its column of Q, and from that the next depth.
  void update_rows(const Indices& columns, Index k) {
    const double reciprocal = 1 / qr_.diagonal();
    q_ = reciprocal * rows_.col(columns[k]);
    for (Index j = 0; j < k; ++j) q_ -= (reciprocal * qr_.last_coefficients()[j]) * rows_.col(columns[j]);
    residuals_.col(k + 1) = residuals_.col(k) - qr_.effect() * q_.array();
    slack_.col(k + 1) = slack_.col(k) - q_.array().square();
  }

  const Problem& problem_;
  const Factor& factor_;
  const ScaledFactor& scaled_;
  IncrementalQr qr_;
  const Index most_columns_;
  Matrix rows_;
  Eigen::ArrayXXd residuals_;  // a column for each depth
  Eigen::ArrayXXd slack_;      // 1 - hat, likewise
  Vector q_;
};

// The root of PRESS as a single fit finds it, by factoring again without each row of high leverage.
double refitted_press_norm(const Problem& whole, const Factor& factor, const VectorIn& tolerance,
                           const Indices& columns) {
  Problem problem = whole;
  problem.table.columns.clear();
  for (const Index j : columns) problem.table.columns.push_back(whole.table.columns[j]);
  problem.table.columns.push_back(whole.table.columns.back());
  const Solution fit = solve(factor, columns, tolerance);
  Matrix fitted(problem.table.rows, 1);
  Matrix residuals(problem.table.rows, 1);
  fit_rows(problem, {fit.shift, fit.centred_coef}, fitted, residuals, nullptr, 1);
  Vector deleted = leave_one_out(problem, {fit.shift, fit.inverse, problem.intercept}, fit.kept,
                                 tolerance(columns), residuals.col(0), fit.residual_norm[0], 1)
                       .residuals;
  for (Index i = 0; i < deleted.size(); ++i) deleted[i] *= std::sqrt(problem.weight(i));
  return deleted.hasNaN() ? kNaN : safe_norm(deleted);
}

}  // namespace

Vector press_norms(const Problem& problem, const Factor& factor, const VectorIn& tolerance,
                   const Which& which, int threads) {
  const Index models = which.rows();
  const Index n = problem.table.rows;
  if (models == 0) return {};
  const Index most_columns = which.rowwise().count().maxCoeff() + factor.intercept;
  const Index stripes = (n + kStripeRows - 1) / kStripeRows;
  const Index runs = (models + kRunModels - 1) / kRunModels;
  threads = threads_for(4.0 * n * models * most_columns, threads);
  const ScaledFactor scaled(factor, tolerance);

  Matrix shares(models, stripes);  // added up afterwards, so that the threads do not change the bits
  parallel_for(stripes * runs, threads, [&] {
    return
        [&, stripe = Stripe(problem, factor, scaled, most_columns), columns = Indices()](Index task) mutable {
          const Index part = task / runs;
          const Index first = task % runs * kRunModels;
          stripe.load(part * kStripeRows);
          for (Index model = first; model < std::min(first + kRunModels, models); ++model) {
            design_columns(which, model, factor.intercept, columns);
            shares(model, part) = stripe.press(columns);
          }
        };
  });

  Vector norms = shares.rowwise().sum().cwiseSqrt() / scaled.scale.tail<1>().value();
  parallel_for(models, norms.hasNaN() ? threads : 1, [&] {
    return [&, columns = Indices()](Index model) mutable {
      if (!std::isnan(norms[model])) return;
      design_columns(which, model, factor.intercept, columns);
      norms[model] = refitted_press_norm(problem, factor, tolerance, columns);
    };
  });
  return norms;
}

}  // namespace leapfit

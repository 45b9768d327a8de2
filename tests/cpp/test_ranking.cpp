// The order of models, against the textbook formula of each criterion.
#include <doctest/doctest.h>

#include "leapfit/ranking.hpp"
#include "oracle.hpp"

namespace leapfit::testing {
namespace {

using Kind = Criterion::Kind;

constexpr double kPenalty = 5;
constexpr Kind kCriteria[] = {Kind::penalty, Kind::aic, Kind::bic,          Kind::aicc,
                              Kind::ebic,    Kind::cp,  Kind::adj_r_squared};

double textbook_value(Kind kind, const TrueFit& fit, const TrueFit& full, double n) {
  const double coefficients = fit.rank + 1;
  const double parameters = coefficients + 1;
  const double deviance = n * std::log(fit.rss / n);
  const double log_choices =
      std::lgamma(full.count + 1) - std::lgamma(fit.count + 1) - std::lgamma(full.count - fit.count + 1);
  switch (kind) {
    case Kind::penalty:
      return deviance + kPenalty * parameters;
    case Kind::aic:
      return deviance + 2 * parameters;
    case Kind::bic:
      return deviance + std::log(n) * parameters;
    case Kind::aicc:
      return deviance + 2 * parameters * n / (n - parameters - 1);
    case Kind::ebic:
      return deviance + std::log(n) * parameters + 2 * log_choices;
    case Kind::cp:
      return fit.rss / (full.rss / (n - full.rank - 1)) - n + 2 * coefficients;
    default:
      return fit.rss / (n - coefficients);
  }
}

Ranking ranking_of(const Data& data, Kind kind, double unit = 1) {
  const Factor factor = factor_of(data.x, data.y * unit);
  return {factor, default_tolerance(factor), {kind, kPenalty}, data.terms};
}

// Models of single columns, with norms and errors as shares of the response's norm.
Indices order_of(const Ranking& ranking, std::vector<double> norms, std::vector<double> errors,
                 const Indices& ranks) {
  const auto in_data_units = [&](std::vector<double>& values) -> Vector {
    return Eigen::Map<Vector>(values.data(), length(values)) * ranking.response_norm();
  };
  return rank_models(ranking, {in_data_units(norms), in_data_units(errors), ranks, ranks});
}

TEST_CASE("each criterion orders models as its formula does, in any units") {
  const Data data = correlated(0, 20, 7, 0.5);
  const std::vector<TrueFit> all = fit_every_subset(data);
  for (const double unit : {1.0, 1e-170, 1e170}) {
    Fits fits{Vector(length(all)), Vector::Zero(length(all)), {}, {}};
    for (const TrueFit& fit : all) {
      fits.residual_norms[fit.terms] = std::sqrt(fit.rss) * unit;
      fits.ranks.push_back(fit.rank);
      fits.sizes.push_back(fit.count);
    }
    for (const Kind kind : kCriteria) {
      CAPTURE(static_cast<int>(kind));
      const Indices order = rank_models(ranking_of(data, kind, unit), fits);
      const auto value = [&](Index i) { return textbook_value(kind, all[order[i]], all.back(), 20); };
      REQUIRE_EQ(order.size(), all.size());
      for (Index i = 1; i < length(order); ++i) REQUIRE_LT(value(i - 1), value(i));
    }
  }
}

TEST_CASE("norm_for is the inverse of score") {
  for (const Kind kind : kCriteria) {
    const Ranking ranking = ranking_of(correlated(0, 20, 7, 0.5), kind);
    for (const double norm : {0.01, 0.9}) {
      const double value = ranking.score(norm, 4, 3).value;
      CHECK_LT(std::abs(ranking.norm_for(value, 4, 3) / norm - 1), 1e-10);
    }
    CHECK_EQ(ranking.norm_for(ranking.score(0, 4, 3).value - 1, 4, 3), -1);
  }
}

TEST_CASE("ties go to the smaller and then the earlier model, and a noisy fit must win by its error") {
  const Ranking ranking = ranking_of(correlated(0, 20, 7, 0.5), Kind::bic);
  CHECK(order_of(ranking, {0.5, 0.5 - 1e-14}, {0, 0}, {2, 2}) == Indices{0, 1});
  CHECK(order_of(ranking, {0.5, 0.5 - 1e-10}, {0, 0}, {2, 2}) == Indices{1, 0});
  CHECK(order_of(ranking, {0.499, 0.5}, {0.01, 0}, {2, 2}) == Indices{1, 0});
  CHECK(order_of(ranking, {0.48, 0.5}, {0.01, 0}, {2, 2}) == Indices{0, 1});
  // These fits are all perfect.
  CHECK(order_of(ranking, {0, 1e-15, 1e-17}, {0, 0, 0}, {3, 2, 2}) == Indices{1, 2, 0});
}

}  // namespace
}  // namespace leapfit::testing

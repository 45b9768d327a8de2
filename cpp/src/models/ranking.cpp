#include "leapfit/ranking.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "leapfit/factor_algebra.hpp"
#include "models/term_rules.hpp"
#include "scaling.hpp"

namespace leapfit {
namespace {

constexpr double kRelativeResolution = 1e-12;
constexpr double kResponseRounding = 2 * kDefaultTolerance;
constexpr double kLargestPerfectNorm = 1e-10;

// More than the logarithm of any ratio of residual norms, so a higher charge would change no order.
constexpr double kOverwhelmingCharge = 50;
// Likewise, more than any term can gain.
constexpr double kOverwhelmingTermCost = 2;

// How far centring magnifies the rounding of the data, in the worst column that is not constant.
double largest_inflation(const Factor& factor, const VectorIn& tolerance) {
  double largest = 1;
  for (Index j = factor.intercept; j < factor.design(); ++j) {
    const double inflation = unshifted_norm(factor, j) / centred_norm(factor, j);
    if (tolerance[j] * inflation < 1) largest = std::max(largest, inflation);
  }
  return largest;
}

double error_of_full_fit(const Factor& factor, const VectorIn& tolerance) {
  const Solution fit = solve(factor, tolerance);
  if (fit.rank() >= factor.nobs) return 0;
  double sum = 0;
  for (Index j = factor.intercept; j < factor.design(); ++j) {
    sum += std::abs(fit.centred_coef(j, 0)) * safe_norm(factor.r.col(j));
  }
  return rounding_error(sum);
}

double perfect_norm_of(const Factor& factor, const VectorIn& tolerance, double response_norm) {
  const double response_inflation = unshifted_norm(factor, factor.design()) / response_norm;
  // A response that is constant but for rounding is fitted perfectly by anything.
  if (2 * kEpsilon * response_inflation >= 1) return 1;
  double norm =
      kResponseRounding * (largest_inflation(factor, tolerance) + std::max(response_inflation, 1.0));
  // Perfect fits share their coefficients with the full model, and so its error.
  const bool has_residual_row = !holds_raw_rows(factor);
  if (has_residual_row &&
      std::abs(factor.r.bottomRightCorner<1, 1>().value()) < kLargestPerfectNorm * response_norm) {
    norm += 2 * error_of_full_fit(factor, tolerance) / response_norm;
  }
  return std::min(kLargestPerfectNorm, norm);
}

double full_sigma(const Factor& factor, const VectorIn& tolerance, const TermRules& rules, double nobs) {
  Terms all(rules.count());
  std::iota(all.begin(), all.end(), 0);
  Indices columns = rules.columns_of(all);
  if (factor.intercept) columns.insert(columns.begin(), 0);
  const Solution fit = solve(factor, columns, tolerance);
  const double freedom = nobs - static_cast<double>(fit.rank());
  if (!(freedom > 0)) {
    throw std::invalid_argument(
        "criterion \"cp\" needs the sigma of the full model, which has no degrees of freedom");
  }
  return fit.residual_norm[0] / std::sqrt(freedom);
}

std::vector<double> log_binomials(Index count) {
  std::vector<double> logs(count + 1, 0);
  for (Index k = 1; 2 * k <= count; ++k) {
    logs[k] = logs[k - 1] + std::log(static_cast<double>(count - k + 1) / static_cast<double>(k));
    logs[count - k] = logs[k];
  }
  return logs;
}

}  // namespace

bool Ranking::Score::ties(const Score& other) const {
  return std::abs(value - other.value) <= std::min(resolution, other.resolution);
}

Ranking::Ranking(const Factor& factor, const VectorIn& tolerance, const Criterion& criterion,
                 const std::vector<Term>& terms)
    : criterion_(criterion), intercept_(factor.intercept) {
  using Kind = Criterion::Kind;
  const double centred = centred_norm(factor, factor.design());
  if (centred > 0) response_norm_ = centred;
  shifted_norm_ = std::max(safe_norm(factor.r.col(factor.design())) / response_norm_, 1.0);
  perfect_norm_ = perfect_norm_of(factor, tolerance, response_norm_);

  const Kind kind = criterion.kind;
  if (criterion_.nobs == 0) criterion_.nobs = static_cast<double>(factor.nobs);
  if (kind == Kind::aic || kind == Kind::aicc) criterion_.penalty = 2;
  if (kind == Kind::bic || kind == Kind::ebic) criterion_.penalty = std::log(criterion_.nobs);
  if (kind == Kind::cp) {
    sigma_ = full_sigma(factor, tolerance, TermRules(factor, terms), criterion_.nobs) / response_norm_;
  }
  if (kind == Kind::l0) {
    term_cost_ = std::min(std::pow(std::sqrt(criterion.penalty) / response_norm_, 2), kOverwhelmingTermCost);
  }
  if (kind == Kind::ebic) {
    const auto is_offered = [](const Term& term) { return term.role != Term::Role::forced_out; };
    const Index offered = std::count_if(terms.begin(), terms.end(), is_offered);
    log_choices_ = log_binomials(terms.empty() ? factor.design() - factor.intercept : offered);
  }
}

double Ranking::resolution(double norm) const {
  return kRelativeResolution * norm + kResponseRounding * shifted_norm_;
}

double Ranking::assured_norm(double norm, double error) const {
  return norm + std::max(error - resolution(norm), 0.0);
}

// Each criterion is an increasing function of charge + log(RSS + offset) / 2.
double Ranking::charge(Index rank, Index terms) const {
  using Kind = Criterion::Kind;
  const double n = criterion_.nobs;
  const double slopes = static_cast<double>(rank);
  const double penalty = std::min(criterion_.penalty / (2 * n), kOverwhelmingCharge) * slopes;
  // A model with no degrees of freedom left comes after all others.
  const double last = kOverwhelmingCharge * (slopes + 2);
  switch (criterion_.kind) {
    case Kind::penalty:
    case Kind::aic:
    case Kind::bic:
      return penalty;
    case Kind::aicc: {
      const double parameters = slopes + intercept_ + 1;
      if (n <= parameters + 1) return last;
      return std::min(penalty + parameters * (parameters + 1) / (n - parameters - 1) / n, last);
    }
    case Kind::ebic:
      if (slopes + intercept_ >= n) return last;  // one factor may have a level for each row
      return penalty + log_choices_.at(terms) / n;
    case Kind::adj_r_squared: {
      const double freedom = n - intercept_;
      return slopes < freedom ? std::log(freedom / (freedom - slopes)) / 2 : last;
    }
    case Kind::cp:
    case Kind::l0:
    case Kind::rss:
      break;
  }
  return 0;
}

double Ranking::offset(Index rank, Index terms) const {
  return 2 * static_cast<double>(rank) * sigma_ * sigma_ + static_cast<double>(terms) * term_cost_;
}

Ranking::Score Ranking::score(double assured_norm, Index rank, Index terms) const {
  const double norm = std::max(assured_norm, perfect_norm_);
  const double level = std::sqrt(norm * norm + offset(rank, terms));
  const double own_charge = charge(rank, terms);
  const double share = resolution(norm) / level * (norm / level);  // by which the level moves with the norm
  const double rounding = 4 * kEpsilon * (own_charge + std::abs(std::log(level)));
  return {own_charge + std::log(level), std::log1p(share) + rounding};
}

double Ranking::norm_for(double value, Index rank, Index terms) const {
  const double rss = std::exp(2 * (value - charge(rank, terms))) - offset(rank, terms);
  return rss < perfect_norm_ * perfect_norm_ ? -1 : std::sqrt(rss);
}

double Ranking::worse_by(double value, double distance) const {
  const auto with_added_square = [&](double added) {
    return value + std::log1p(added / std::exp(2 * value)) / 2;
  };
  if (criterion_.kind == Criterion::Kind::cp) return with_added_square(distance * sigma_ * sigma_);
  if (criterion_.kind == Criterion::Kind::l0)
    return with_added_square(distance / response_norm_ / response_norm_);
  if (criterion_.kind == Criterion::Kind::adj_r_squared) return with_added_square(distance);
  return value + distance / (2 * criterion_.nobs);
}

Indices rank_models(const Ranking& ranking, const Fits& fits) {
  const Index count = fits.residual_norms.size();
  std::vector<Ranking::Score> scores;
  scores.reserve(count);
  for (Index i = 0; i < count; ++i) {
    const double norm = ranking.assured_norm(fits.residual_norms[i] / ranking.response_norm(),
                                             fits.errors[i] / ranking.response_norm());
    scores.push_back(ranking.score(norm, fits.ranks[i], fits.sizes[i]));
  }
  const auto group = [&](Index i) { return ranking.by_criterion() ? 0 : fits.sizes[i]; };
  // Sorting the keys themselves keeps a list of millions in the cache.
  std::vector<std::tuple<Index, double, Index>> keys(count);
  for (Index i = 0; i < count; ++i) keys[i] = {group(i), scores[i].value, i};
  std::sort(keys.begin(), keys.end());
  Indices order(count);
  std::transform(keys.begin(), keys.end(), order.begin(), [](const auto& key) { return std::get<2>(key); });

  const auto wins_tie = [&](Index a, Index b) {
    if (ranking.by_criterion() && fits.ranks[a] != fits.ranks[b]) return fits.ranks[a] < fits.ranks[b];
    return a < b;
  };
  for (auto first = order.begin(); first != order.end();) {
    const auto end = std::find_if(first + 1, order.end(), [&](Index other) {
      return group(other) != group(*first) || !scores[other].ties(scores[*first]);
    });
    std::sort(first, end, wins_tie);
    first = end;
  }
  return order;
}

}  // namespace leapfit

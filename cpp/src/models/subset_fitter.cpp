#include "models/subset_fitter.hpp"

#include "leapfit/ranking.hpp"

namespace leapfit {

Vector residual_of(const ScaledFactor& factor, const Subset& subset) {
  Vector residual(factor.rows());
  Vector column(factor.rows());
  factor.load(factor.response(), residual);
  for (Index k = 0; k < length(subset.columns); ++k) {
    factor.load(subset.columns[k], column);
    residual -=
        subset.centred_coef[k] * (factor.scale[factor.response()] / factor.scale[subset.columns[k]]) * column;
  }
  return residual;
}

SubsetFitter::SubsetFitter(const ScaledFactor& factor, const TermRules& rules)
    : factor_(factor), rules_(rules), qr_(factor) {
  if (factor.factor.intercept) push(0);
}

void SubsetFitter::fit(const Terms& terms) {
  terms_ = terms;
  const Indices columns = rules_.columns_of(terms);
  const auto [first_step, first_column] =
      std::mismatch(steps_.begin() + factor_.factor.intercept, steps_.end(), columns.begin(), columns.end(),
                    [](const Step& step, Index column) { return step.column == column; });
  if (first_step != steps_.end()) qr_.pop_to(first_step->depth);
  steps_.erase(first_step, steps_.end());
  std::for_each(first_column, columns.end(), [&](Index column) { push(column); });
}

void SubsetFitter::push(Index column) {
  const Index depth = qr_.depth();
  const bool kept = qr_.push(column);
  Step& step = steps_.emplace_back(Step{column, depth, qr_.last_noise_share(), {}});
  if (kept) return;
  for (Index k = 0; k < depth; ++k) {
    const Index other = qr_.columns()[k];
    const double contribution = std::abs(qr_.last_coefficients()[k]) * factor_.norms[other];
    if (contribution > factor_.noise[column]) step.support.push_back(other);
  }
}

bool SubsetFitter::clearly_independent() const {
  constexpr double kClearShare = 0.01;
  return std::all_of(steps_.begin(), steps_.end(),
                     [](const Step& step) { return step.noise_share < kClearShare; });
}

double SubsetFitter::residual_norm() const { return qr_.residual_norm() / factor_.scale[factor_.response()]; }

double SubsetFitter::error_of(const Vector& coef) const {
  if (factor_.saturated_by(qr_.depth())) return 0;  // the residual is 0 whatever rounding does
  double sum = 0;
  for (Index k = factor_.factor.intercept; k < qr_.depth(); ++k) {
    sum += std::abs(coef[k]) * factor_.norms[qr_.columns()[k]];
  }
  return rounding_error(sum) / factor_.scale[factor_.response()];
}

Subset SubsetFitter::subset() const {
  Subset subset;
  subset.terms.assign(terms_.begin(), terms_.end());
  std::sort(subset.terms.begin(), subset.terms.end());
  subset.columns = qr_.columns();
  for (const Step& step : steps_) {
    if (!(step.noise_share < 1)) subset.aliased.push_back(step.column);
  }
  subset.residual_norm = residual_norm();
  subset.objective_norm = subset.residual_norm;
  subset.centred_coef = qr_.coefficients();
  subset.error = error_of(subset.centred_coef);
  for (Index k = 0; k < qr_.depth(); ++k) {
    subset.centred_coef[k] *= factor_.scale[subset.columns[k]] / factor_.scale[factor_.response()];
  }
  return subset;
}

std::optional<int> SubsetFitter::redundant_term(const Terms& dependents) {
  if (!has_aliased() && !rules_.recoded()) return std::nullopt;
  const std::vector<bool> needed = rules_.needed_by(dependents);
  const Terms droppable = rules_.droppable(terms_);
  for (auto term = droppable.rbegin(); term != droppable.rend(); ++term) {
    if (!needed[*term] && may_be_redundant(*term) && is_redundant(*term)) return *term;
  }
  return std::nullopt;
}

// Other terms can make up for this one if it changes their coding, or if they have as many aliased columns as
// it has kept ones, and those depend on each of them.
bool SubsetFitter::may_be_redundant(int term) const {
  for (const int other : terms_) {
    for (const Indices& triggers : rules_[other].switches) {
      if (std::find(triggers.begin(), triggers.end(), term) != triggers.end()) return true;
    }
  }
  Indices support;
  Index aliased_elsewhere = 0;
  for (const Step& step : steps_) {
    if (step.noise_share < 1 || rules_.term_of(step.column) == term) continue;
    ++aliased_elsewhere;
    support.insert(support.end(), step.support.begin(), step.support.end());
  }
  Index kept = 0;
  for (const Index column : qr_.columns()) {
    if (rules_.term_of(column) != term) continue;
    if (std::find(support.begin(), support.end(), column) == support.end()) return false;
    ++kept;
  }
  return kept <= aliased_elsewhere;
}

bool SubsetFitter::is_redundant(int term) {
  if (!smaller_) smaller_ = std::make_unique<SubsetFitter>(factor_, rules_);
  smaller_->fit(without(terms_, term));
  if (smaller_->rank() < rank()) return false;
  if (!rules_.recoded()) return true;
  // With other codings, the smaller model may have a span of its own.
  if (smaller_->rank() > rank()) return false;
  for (const Index column : qr_.columns()) smaller_->push(column);
  return smaller_->rank() == rank();
}

}  // namespace leapfit

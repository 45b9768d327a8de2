#include "averaging/walker.hpp"

namespace leapfit::averaging {
namespace {

// A column is clear of the others if its remainder is above this, and this many times their noise.
constexpr double kClearRemainder = 1e-5;
constexpr double kClearOfNoise = 1e4;
constexpr double kLogPenaltyOfDetour = 2;  // for a model that is no candidate

}  // namespace

void Walker::reset(const Terms& terms) {
  terms_ = terms;
  is_in_ = space_.rules.flags_of(terms);
  state_ = fitted(terms);
  if (state_.clear) rotate_all_in();
}

Terms Walker::flipped(int term) const {
  return is_in_[term] ? without(terms_, term) : sorted(joined(terms_, {term}));
}

bool Walker::allows_flip(int term) const {
  const TermRules& rules = space_.rules;
  if (is_in_[term]) {
    const auto needs_it = [&](int other) { return other != term && rules.brings(other, term); };
    return !rules.is_needed(term) || std::none_of(terms_.begin(), terms_.end(), needs_it);
  }
  const Indices& needs = rules[term].needs;
  return length(terms_) < space_.max_size &&
         std::all_of(needs.begin(), needs.end(), [&](Index needed) { return is_in_[needed]; });
}

Walker::State Walker::fitted(const Terms& terms) {
  const TermRules& rules = space_.rules;
  fitter_.fit(terms);
  const double log_weight = space_.log_weight(space_.rss_of(fitter_), fitter_.rank(), length(terms));
  if (!fitter_.has_redundant_term())
    return {log_weight, true, !rules.recoded() && fitter_.clearly_independent()};
  if (rules.hierarchical() || rules.recoded()) return {log_weight - kLogPenaltyOfDetour, false, false};
  return {};
}

double Walker::rss() const {
  return rotated_.col(space_.design()).tail(rotated_.rows() - length(order_)).squaredNorm();
}

// Its coefficient squared, over its entry on the diagonal of the inverse of the cross products.
double Walker::cost_of_dropping(Index column) {
  const Index first = std::find(order_.begin(), order_.end(), column) - order_.begin();
  double coefficient = 0;
  double variance = 0;
  for (Index j = first; j < length(order_); ++j) {
    double entry = j == first ? 1 : 0;
    for (Index i = first; i < j; ++i) entry -= work_[i] * rotated_(i, order_[j]);
    entry /= rotated_(j, order_[j]);
    work_[j] = entry;
    coefficient += entry * rotated_(j, space_.design());
    variance += entry * entry;
  }
  return coefficient * coefficient / variance;
}

Walker::State Walker::neighbour(int term) {
  if (!allows_flip(term)) return {};
  if (!state_.clear || space_.rules.width(term) > 1) return fitted(flipped(term));
  const Index column = space_.rules.widest_columns(term).front();
  const Index rank = length(order_);
  const Index size = length(terms_);
  if (is_in_[term])
    return {space_.log_weight(rss() + cost_of_dropping(column), rank - 1, size - 1), true, true};

  const auto remainder = rotated_.col(column).tail(rotated_.rows() - rank);
  const auto residual = rotated_.col(space_.design()).tail(remainder.size());
  const double square = remainder.squaredNorm();
  const double least = std::max(kClearRemainder, kClearOfNoise * (noise_ + space_.noise[column]));
  if (!(square > least * least)) return fitted(flipped(term));
  const double new_rss = (residual - (remainder.dot(residual) / square) * remainder).squaredNorm();
  return {space_.log_weight(new_rss, rank + 1, size + 1), true, true};
}

void Walker::flip(int term, const State& next) {
  const bool was_clear = state_.clear;
  terms_ = flipped(term);
  is_in_[term] = !is_in_[term];
  state_ = next;
  if (!next.clear) return;
  if (!was_clear) return rotate_all_in();
  for (const Index column : space_.rules.widest_columns(term)) {
    if (is_in_[term]) {
      rotate_in(column);
    } else {
      rotate_out(column);
    }
  }
}

void Walker::rotate_all_in() {
  rotated_ = space_.columns;
  work_.resize(rotated_.rows());
  order_.clear();
  noise_ = 0;
  for (const Index column : space_.rules.columns_of(terms_)) rotate_in(column);
}

void Walker::rotate_in(Index column) {
  const Index height = rotated_.rows() - length(order_);
  auto vector = work_.head(height);
  vector = rotated_.col(column).tail(height);
  const double diagonal = -std::copysign(vector.norm(), vector[0]);
  vector[0] -= diagonal;
  const double tau = 1 / (diagonal * vector[0]);
  for (Index j = 0; j < rotated_.cols(); ++j) {
    auto part = rotated_.col(j).tail(height);
    part += (tau * vector.dot(part)) * vector;
  }
  rotated_.col(column).tail(height - 1).setZero();
  order_.push_back(column);
  noise_ += space_.noise[column];
}

void Walker::rotate_out(Index column) {
  const auto next = order_.erase(std::find(order_.begin(), order_.end(), column));
  noise_ -= space_.noise[column];
  for (Index i = next - order_.begin(); i < length(order_); ++i) {
    const double upper = rotated_(i, order_[i]);
    const double lower = rotated_(i + 1, order_[i]);
    const double radius = std::sqrt(upper * upper + lower * lower);
    const double cosine = upper / radius;
    const double sine = lower / radius;
    for (Index j = 0; j < rotated_.cols(); ++j) {
      const double above = rotated_(i, j);
      const double below = rotated_(i + 1, j);
      rotated_(i, j) = cosine * above + sine * below;
      rotated_(i + 1, j) = cosine * below - sine * above;
    }
    rotated_(i + 1, order_[i]) = 0;
  }
}

Tally Walker::tally() {
  if (!state_.clear) {
    fitter_.fit(terms_);
    const Indices slopes = space_.slopes_of(fitter_);
    return space_.tally_of_model(terms_, slopes, space_.triangle(slopes));
  }
  const Index rank = length(order_);
  Matrix r = Matrix::Zero(rank + 1, rank + 1);
  for (Index j = 0; j <= rank; ++j)
    r.col(j).head(rank) = rotated_.col(j < rank ? order_[j] : space_.design()).head(rank);
  r(rank, rank) = std::sqrt(rss());
  return space_.tally_of_model(terms_, order_, r);
}

}  // namespace leapfit::averaging

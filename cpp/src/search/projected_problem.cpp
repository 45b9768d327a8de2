#include "search/projected_problem.hpp"

#include <algorithm>
#include <numeric>

#include "pages.hpp"

namespace leapfit::search {
namespace {

// The fixed terms may leave nothing of the response, and cutoffs are divided by what they leave.
constexpr double kLeastResponseNorm = 1e-100;

}  // namespace

ProjectedProblem::ProjectedProblem(const SearchSpace& space, const Terms& fixed, const Terms& free,
                                   IncrementalQr* qr)
    : terms(free) {
  std::optional<IncrementalQr> own_qr;
  if (!qr) qr = &own_qr.emplace(space.factor);
  const TermRules& rules = space.rules;
  const Terms all = joined(fixed, free);
  if (rules.recoded()) find_coding_trigger(space, fixed, free);
  const auto columns_of = [&](int term) -> const Indices& {
    return coding_trigger ? rules.widest_columns(term) : rules.columns_in(term, all);
  };

  Indices fixed_columns(space.factor.factor.intercept, 0);
  for (const int term : sorted(fixed)) {
    fixed_columns.insert(fixed_columns.end(), columns_of(term).begin(), columns_of(term).end());
  }
  project_fixed(fixed_columns, space, *qr);

  Index most_columns = 0;
  for (const int term : free) most_columns += length(columns_of(term));
  resize_in_huge_pages(unit, qr->residual().size(), most_columns + 1);
  if (space.factor.has_ridge()) ridge.resize(most_columns);
  noise.resize(most_columns);
  most_noise.resize(most_columns);
  rounding.resize(most_columns);
  for (const int term : free) {
    starts.push_back(count());
    append_basis(columns_of(term), space, *qr);
  }
  starts.push_back(count());

  unit.conservativeResize(Eigen::NoChange, count() + 1);
  noise.conservativeResize(count());
  most_noise.conservativeResize(count());
  rounding.conservativeResize(count());
  if (space.factor.has_ridge()) ridge.conservativeResize(count());
  if (unit.rows() > 0) unit.col(count()) = qr->residual().stableNormalized();
  if (!coding_trigger) remove_idle_terms(rules);
  for (Index place = 0; place < length(terms); ++place) places.insert(places.end(), width(place), place);
}

Matrix ProjectedProblem::with_ridge_rows(const Indices& some) const {
  const Index ridge_rows = has_ridge() ? length(some) : 0;
  Matrix matrix(unit.rows() + ridge_rows, length(some) + 1);
  matrix.topRows(unit.rows()) << unit(Eigen::placeholders::all, some), response();
  matrix.bottomRows(ridge_rows).setZero();
  if (has_ridge()) matrix.bottomRows(ridge_rows).diagonal() = ridge(some);
  return matrix;
}

Indices ProjectedProblem::every_column() const {
  Indices all(count());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Index ProjectedProblem::place_of(int term) const {
  return std::lower_bound(terms.begin(), terms.end(), term) - terms.begin();
}

void ProjectedProblem::find_coding_trigger(const SearchSpace& space, const Terms& fixed, const Terms& free) {
  const std::vector<bool> is_fixed = space.rules.flags_of(fixed);
  const std::vector<bool> is_free = space.rules.flags_of(free);
  for (const int term : joined(fixed, free)) {
    for (const Indices& triggers : space.rules[term].switches) {
      if (std::any_of(triggers.begin(), triggers.end(), [&](Index other) { return is_fixed[other]; }))
        continue;
      const auto open =
          std::find_if(triggers.begin(), triggers.end(), [&](Index other) { return is_free[other]; });
      if (open == triggers.end()) continue;
      coding_trigger = static_cast<int>(*open);
      return;
    }
  }
}

void ProjectedProblem::project_fixed(const Indices& fixed_columns, const SearchSpace& space,
                                     IncrementalQr& qr) {
  const Indices& present = qr.columns();
  const auto first_new =
      std::mismatch(fixed_columns.begin(), fixed_columns.end(), present.begin(), present.end()).first;
  qr.pop_to(first_new - fixed_columns.begin());
  std::for_each(first_new, fixed_columns.end(), [&](Index column) { qr.push(column); });

  const ScaledFactor& factor = space.factor;
  fixed_rank = qr.depth() - factor.factor.intercept;
  fixed_aliased = qr.depth() < length(fixed_columns);
  const Index rows =
      factor.has_ridge() ? factor.design() + factor.rows() : std::min(factor.rows(), factor.factor.nobs);
  free_rows = rows - qr.depth();
  const double norm = qr.residual_norm() / factor.scale[factor.response()] / space.ranking.response_norm();
  response_norm = std::max(norm, kLeastResponseNorm);
}

void ProjectedProblem::append_basis(const Indices& own, const SearchSpace& space, IncrementalQr& qr) {
  if (free_rows == 0) return;
  Indices basis = own;
  if (own.size() > 1) {
    const Index depth = qr.depth();
    for (const Index column : own) qr.push(column);
    basis.assign(qr.columns().begin() + depth, qr.columns().end());
    qr.pop_to(depth);
  }
  for (const Index column : basis) {
    const Index at = count();
    const IncrementalQr::Remainder remainder = qr.remainder_of(column);
    const double ridge_entry = space.factor.ridge_entry(column);
    const double norm = std::sqrt(remainder.values.squaredNorm() + ridge_entry * ridge_entry);
    if (is_aliased(norm, remainder.noise)) continue;
    unit.col(at) = remainder.values * (1 / norm);
    if (space.factor.has_ridge()) ridge[at] = ridge_entry / norm;
    noise[at] = space.factor.noise[column] / norm;
    most_noise[at] = remainder.noise / norm;
    rounding[at] = kRoundingRemainder * space.factor.norms[column] / norm;
    columns.push_back(column);
  }
}

// A term that adds nothing could leave any subset, unless that has a term which needs it.
void ProjectedProblem::remove_idle_terms(const TermRules& rules) {
  if (std::adjacent_find(starts.begin(), starts.end()) == starts.end()) return;
  std::vector<bool> useful(rules.count());
  for (Index place = 0; place < length(terms); ++place) useful[terms[place]] = width(place) > 0;
  const Terms& order = rules.needs_first_order();
  for (auto term = order.rbegin(); term != order.rend(); ++term) {
    if (!useful[*term]) continue;
    for (const Index needed : rules[*term].needs) useful[needed] = true;
  }
  Index kept = 0;
  for (Index place = 0; place < length(terms); ++place) {
    if (!useful[terms[place]]) continue;
    terms[kept] = terms[place];
    starts[kept] = starts[place];
    ++kept;
  }
  terms.resize(kept);
  starts.resize(kept);
  starts.push_back(count());
}

}  // namespace leapfit::search

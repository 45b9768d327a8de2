#include "search/exchanges.hpp"

#include <algorithm>
#include <random>

#include "search/basis.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// Columns that differ by more than this are not exchanged, however coarsely their mean has rounded them.
constexpr double kLargestRemainder = 1e-9;
// An exchange magnifies the remainder by the ratio of two coefficients, which must not be extreme.
constexpr double kLargestCoefRatio = 1e3;

// The one term of the circuit that the subset lacks, if there is exactly one.
std::optional<int> only_missing(const Terms& circuit, const Terms& subset) {
  std::optional<int> missing;
  for (const int term : circuit) {
    if (std::binary_search(subset.begin(), subset.end(), term)) continue;
    if (missing) return std::nullopt;
    missing = term;
  }
  return missing;
}

Terms exchanged(Terms subset, int leaving, int entering) {
  std::replace(subset.begin(), subset.end(), leaving, entering);
  return sorted(std::move(subset));
}

// Whether the factor's diagonal shows a dependency, or cannot show one because it is not triangular.
bool may_have_dependency(const ScaledFactor& factor) {
  if (factor.rows() <= factor.response()) return true;
  for (Index j = 0; j < factor.response(); ++j) {
    if (std::abs(factor.factor.r(j, j)) * factor.scale[j] <= tuning::kNearDependence * factor.norms[j])
      return true;
  }
  return false;
}

}  // namespace

Exchanges::Exchanges(const SearchSpace& space, const ProjectedProblem& root)
    : term_count_(space.rules.count()) {
  const TermRules& rules = space.rules;
  if (rules.recoded() || space.factor.has_ridge() || !may_have_dependency(space.factor)) return;
  Indices columns;
  Vector rounding = Vector::Zero(root.count());  // of the data as doubles, whatever the tolerance
  for (Index j = 0; j < root.count(); ++j) {
    const int term = root.terms[root.places[j]];
    const Indices& needs = rules[term].needs;
    const bool needs_free_term = std::any_of(
        needs.begin(), needs.end(), [&](Index other) { return !rules.is_forced(static_cast<int>(other)); });
    if (rules.width(term) > 1 || rules.is_needed(term) || needs_free_term) continue;
    columns.push_back(j);
    const double share = std::min(kDefaultTolerance / space.tolerance[root.columns[j]], 1.0);
    rounding[j] = std::min(share * root.noise[j], kLargestRemainder);
  }
  find_copies(root, rounding, columns);
  if (length(columns) <= kMostInverseColumns) find_circuits(root, rounding, columns);
}

// Copies have the same product with any vector, up to its sign, so sorting by that finds them among any
// number of columns. Removes the later ones from `columns`.
void Exchanges::find_copies(const ProjectedProblem& root, const Vector& rounding, Indices& columns) {
  std::minstd_rand random;
  const auto draw = [&] { return static_cast<double>(random()) / std::minstd_rand::max() - 0.5; };
  const Vector probe = Vector::NullaryExpr(root.unit.rows(), draw).eval().normalized();
  std::vector<std::pair<double, Index>> products;
  for (const Index j : columns) products.emplace_back(std::abs(root.unit.col(j).dot(probe)), j);
  std::sort(products.begin(), products.end());

  const auto are_copies = [&](Index i, Index j) {
    const double apart =
        std::min((root.unit.col(i) - root.unit.col(j)).norm(), (root.unit.col(i) + root.unit.col(j)).norm());
    return apart <= rounding[i] + rounding[j];
  };
  std::vector<bool> matched(root.count());
  std::vector<bool> is_copy(root.count());
  for (auto first = products.begin(); first != products.end(); ++first) {
    if (matched[first->second]) continue;
    Indices same{first->second};
    const double reach = first->first + 2 * kLargestRemainder;
    for (auto other = first + 1; other != products.end() && other->first <= reach; ++other) {
      if (matched[other->second] || !are_copies(first->second, other->second)) continue;
      matched[other->second] = true;
      same.push_back(other->second);
    }
    std::sort(same.begin(), same.end());
    for (Index k = 1; k < length(same); ++k) {
      circuits_.push_back({root.terms[root.places[same[k - 1]]], root.terms[root.places[same[k]]]});
      is_copy[same[k]] = true;
    }
  }
  copies_ = length(circuits_);
  columns.erase(std::remove_if(columns.begin(), columns.end(), [&](Index j) { return is_copy[j]; }),
                columns.end());
}

void Exchanges::find_circuits(const ProjectedProblem& root, const Vector& rounding, const Indices& columns) {
  for (const Vector& null : exact_dependencies(root, columns)) {
    Indices members;
    for (Index j = 0; j < null.size(); ++j) {
      if (null[j] != 0) members.push_back(j);
    }
    const Vector coef = null(members);
    const double remainder = (root.unit(Eigen::placeholders::all, members) * coef).norm();
    if (members.size() < 2 || remainder > coef.cwiseAbs().dot(rounding(members))) continue;
    if (coef.cwiseAbs().maxCoeff() > kLargestCoefRatio * coef.cwiseAbs().minCoeff()) continue;
    Terms& circuit = circuits_.emplace_back();
    for (const Index j : members) circuit.push_back(root.terms[root.places[j]]);
  }
}

Terms Exchanges::without_copies(Terms terms) const {
  std::vector<bool> is_copy(term_count_);
  for (Index i = 0; i < copies_; ++i) is_copy[circuits_[i].back()] = true;
  terms.erase(std::remove_if(terms.begin(), terms.end(), [&](int term) { return is_copy[term]; }),
              terms.end());
  return terms;
}

Terms Exchanges::earliest_equivalent(Terms subset) const {
  for (bool changed = true; changed;) {
    changed = false;
    for (const Terms& circuit : circuits_) {
      const std::optional<int> missing = only_missing(circuit, subset);
      if (!missing || *missing == circuit.back()) continue;
      subset = exchanged(std::move(subset), circuit.back(), *missing);
      changed = true;
    }
  }
  return subset;
}

std::vector<Terms> Exchanges::later_equivalents(const Terms& subset) const {
  std::vector<Terms> equivalents;
  for (const Terms& circuit : circuits_) {
    const std::optional<int> missing = only_missing(circuit, subset);
    if (missing != circuit.back()) continue;
    for (const int term : circuit) {
      if (term != *missing) equivalents.push_back(exchanged(subset, term, *missing));
    }
  }
  return equivalents;
}

std::vector<Terms> Exchanges::forbidden_sets(const Terms& fixed, const Terms& free) const {
  std::vector<Terms> sets;
  for (Index i = copies_; i < length(circuits_); ++i) {
    const Terms& circuit = circuits_[i];
    Terms open;
    Terms out;
    for (const int term : circuit) {
      if (!contains(fixed, term)) (contains(free, term) ? open : out).push_back(term);
    }
    if (out.size() > 1 || contains(out, circuit.back())) continue;
    if (out.size() == 1 || without(open, circuit.back()).empty()) {
      sets.push_back(open);
      continue;
    }
    for (const int term : without(open, circuit.back())) sets.push_back(without(open, term));
  }
  return sets;
}

}  // namespace leapfit::search

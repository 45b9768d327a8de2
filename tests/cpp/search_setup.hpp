// What the tests of the search's parts share: a search space, and nodes whose terms they keep track of.
#pragma once

#include <doctest/doctest.h>

#include "oracle.hpp"
#include "search/node.hpp"

namespace leapfit::testing {

using namespace search;

// A bound may exceed the oracle's RSS by this share of it, which covers the oracle's own rounding.
inline constexpr double kOracleRounding = 1e-8;

// Sizes count terms under the first, and columns under the second.
inline constexpr Criterion::Kind kBothWaysToCount[] = {Criterion::Kind::rss, Criterion::Kind::bic};

inline SearchOptions options_for(const Data& data, Criterion::Kind kind) {
  SearchOptions options;
  options.terms = data.terms;
  options.criterion.kind = kind;
  return options;
}

struct SearchSetup {
  SearchSetup(const Data& data, Criterion::Kind kind)
      : factor(factor_of(data.x, data.y)),
        options(options_for(data, kind)),
        space(factor, default_tolerance(factor), options) {}

  int size_of(const TrueFit& fit) const { return space.size_of(fit.count, fit.rank); }
  // The norm of the residual as a share of the response's, which is how the search gives norms.
  double norm_of(const TrueFit& fit) const { return std::sqrt(fit.rss) / space.ranking.response_norm(); }

  const Factor factor;
  const SearchOptions options;
  const SearchSpace space;
  const StopToken stop;
};

class TrackedNode {
 public:
  TrackedNode(const SearchSetup& setup, const Terms& fixed_terms, const Terms& free_terms, bool invert)
      : fixed(fixed_terms), free(free_terms), setup_(setup) {
    const ProjectedProblem problem(setup.space, fixed, free);
    const Basis basis = find_basis(problem, problem.count(), invert, setup.stop);
    REQUIRE(basis.has_inverse() == invert);
    node.build(setup.space, problem, basis, length(fixed), static_cast<int>(problem.count()), setup.stop);
  }
  TrackedNode(const SearchSetup& setup, bool invert)
      : TrackedNode(setup, {}, setup.space.rules.free(), invert) {}

  int term_at(int at) const { return setup_.space.rules.term_of(node.column(at)); }
  bool holds(const TrueFit& fit) const {
    return has_all(fit.terms, set_of(fixed)) && has_all(set_of(fixed) | set_of(free), fit.terms);
  }
  // In the node's units.
  double rss_of(const TrueFit& fit) const { return std::pow(setup_.norm_of(fit) / node.unit, 2); }

  // Fixes a free term in, or drops it.
  void decide_at_random(Random& random) {
    const int term = free[random.below(length(free))];
    const bool is_in = random.below(2) == 0;
    for (int at = node.count - 1; at >= 0; --at) {
      if (term_at(at) == term) is_in ? node.fix(node, at) : node.drop(at);
    }
    free = without(free, term);
    if (is_in) fixed.push_back(term);
    REQUIRE_FALSE(node.imprecise);
  }

  Node node;
  Terms fixed;
  Terms free;

 private:
  const SearchSetup& setup_;
};

}  // namespace leapfit::testing

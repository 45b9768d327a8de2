// The block bound alone, against the fits of all the candidates of a task.
#include "search/block_bound.hpp"
#include "search_setup.hpp"

namespace leapfit::testing {
namespace {

// A task in which all the terms that are not fixed are free.
class BlockTask {
 public:
  BlockTask(const SearchSetup& setup, const std::vector<TrueFit>& fits, const Terms& fixed, bool forbids)
      : setup_(setup),
        problem_(setup.space, fixed, free_terms(setup, fixed)),
        basis_(find_basis(problem_, problem_.count(), true, setup.stop)),
        fixed_size_(setup.space.size_of(length(fixed), problem_.fixed_rank)),
        most_added_(setup.space.most_added_size(problem_.terms, basis_.rank)) {
    REQUIRE(basis_.has_inverse());
    if (forbids) forbidden_ = setup.space.exchanges.forbidden_sets(fixed, problem_.terms);
    for (const TrueFit& fit : fits) {
      const auto is_held = [&](const Terms& terms) { return has_all(fit.terms, set_of(terms)); };
      if (fit.candidate && is_held(fixed) && std::none_of(forbidden_.begin(), forbidden_.end(), is_held)) {
        REQUIRE_LE(added_by(fit), most_added_);
        candidates_.push_back(fit);
      }
    }
    std::sort(candidates_.begin(), candidates_.end(), [](auto& a, auto& b) { return a.rss < b.rss; });
  }

  int most_added() const { return most_added_; }
  BlockBound bound() const { return {setup_.space, problem_, basis_, forbidden_, most_added_}; }

  // Limits that only just admit the best few candidates of each size from `lo` to `hi`.
  Vector limits_by_size(int lo, int hi, int nbest) const {
    Vector limits = Vector::Constant(most_added_ + 1, -kInfinity);
    std::vector<int> seen(most_added_ + 1);
    for (const TrueFit& fit : candidates_) {
      const int added = added_by(fit);
      if (lo <= added && added <= hi && ++seen[added] <= nbest) limits[added] = cost_of(fit.rss);
    }
    return limits;
  }

  // Limits that only just admit the best candidate by log RSS + penalty * size.
  Vector limits_by_criterion(double penalty) const {
    double best = kInfinity;
    for (const TrueFit& fit : candidates_) best = std::min(best, std::log(fit.rss) + penalty * added_by(fit));
    Vector limits(most_added_ + 1);
    for (int added = 0; added <= most_added_; ++added) {
      limits[added] = cost_of(std::exp(best - penalty * added) * (1 + kOracleRounding));
    }
    return limits;
  }

  // Checks the least costs and the decisions on each candidate within the limits. Returns the number of terms
  // that were decided.
  Index check(const BlockBound& bound, const Vector& limits) const {
    const Decisions decisions = bound.decide(limits);
    for (const TrueFit& fit : candidates_) {
      if (cost_of(fit.rss) > limits[added_by(fit)]) continue;
      CAPTURE(fit.terms);
      REQUIRE_LE(bound.least_cost(added_by(fit)), cost_of(fit.rss));
      REQUIRE(has_all(fit.terms, set_of(decisions.required)));
      REQUIRE(has_all(~fit.terms, set_of(decisions.excluded)));
    }
    return length(decisions.required) + length(decisions.excluded);
  }

 private:
  static Terms free_terms(const SearchSetup& setup, const Terms& fixed) {
    Terms free = setup.space.rules.free();
    for (const int term : fixed) free = without(free, term);
    return free;
  }

  int added_by(const TrueFit& fit) const { return setup_.size_of(fit) - fixed_size_; }

  // With the margin that the search allows.
  double cost_of(double rss) const {
    const double norm = std::sqrt(rss * (1 + kOracleRounding)) / setup_.space.ranking.response_norm();
    return rss_limit(norm, problem_.response_norm, basis_.margin) - basis_.least_norm * basis_.least_norm;
  }

  const SearchSetup& setup_;
  const ProjectedProblem problem_;
  const Basis basis_;
  const int fixed_size_;
  const int most_added_;
  std::vector<Terms> forbidden_;
  std::vector<TrueFit> candidates_;  // best first
};

// Calls visit(task, limits) for tasks of every kind of problem, each with limits of several kinds.
template <class Visit>
void for_each_block_task(const Visit& visit) {
  std::vector<Data> problems = dependent_problems();
  for (const Data& data : independent_problems()) problems.push_back(data);
  Random random(0);
  for (const Data& data : problems) {
    CAPTURE(data.name);
    const std::vector<TrueFit> fits = fit_every_subset(data);
    for (const Criterion::Kind kind : kBothWaysToCount) {
      const SearchSetup setup(data, kind);
      CAPTURE(setup.space.sized_by_rank());
      for (const Terms& fixed : {Terms{}, Terms{random.below(4)}}) {
        CAPTURE(set_of(fixed));
        const BlockTask task(setup, fits, fixed, fixed.empty() && random.below(2) == 0);
        const int size = 1 + random.below(task.most_added());
        visit(task, Vector::Constant(task.most_added() + 1, kInfinity));
        visit(task, task.limits_by_size(0, task.most_added(), 1));
        visit(task, task.limits_by_size(size, size, 1));
        visit(task, task.limits_by_size(size - 1, size + 1, 3));
        visit(task, task.limits_by_criterion(0.1));
      }
    }
  }
}

TEST_CASE("the block bound's drop prices and decisions keep every candidate within the limits") {
  Index decided = 0;
  for_each_block_task([&](const BlockTask& task, const Vector& limits) {
    BlockBound bound = task.bound();
    task.check(bound, limits);
    bound.tighten_by_drops(limits);
    decided += task.check(bound, limits);
  });
  CHECK_GT(decided, 0);
}

TEST_CASE("the block bound's perspective prices keep every candidate within the limits") {
  int raised = 0;
  for_each_block_task([&](const BlockTask& task, const Vector& limits) {
    BlockBound bound = task.bound();
    const double before = bound.least_cost(1);
    bound.tighten_by_perspective(limits);
    raised += limits[1] == kInfinity && bound.least_cost(1) > before;
    task.check(bound, limits);

    // In the search's order.
    BlockBound both = task.bound();
    both.tighten_by_drops(limits);
    both.tighten_by_perspective(limits);
    both.tighten_by_drops(limits);
    task.check(both, limits);
  });
  CHECK_GT(raised, 0);
}

}  // namespace
}  // namespace leapfit::testing

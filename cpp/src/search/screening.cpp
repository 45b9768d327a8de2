#include "search/screening.hpp"

#include <algorithm>
#include <numeric>

#include "parallel.hpp"
#include "search/tuning.hpp"
#include "search/unit_columns.hpp"

namespace leapfit::search {
namespace {

// The best model of each size from the smallest, or the one best by a criterion.
std::vector<Terms> best_models(const SearchSpace& space, const Incumbents& incumbents) {
  std::vector<Terms> models;
  const int last = space.by_criterion() ? std::min(space.least_size, space.most_size) : space.most_size;
  for (int size = space.least_size; size <= last; ++size) {
    if (std::optional<Terms> terms = incumbents.best_terms(size)) models.push_back(std::move(*terms));
  }
  return models;
}

// A row for each residual, with the sum of the squared products of each free term's columns.
Eigen::MatrixXf screening_scores(const SearchSpace& space, const std::vector<UnitColumns::Probe>& probes) {
  constexpr Index kTermsPerTask = 512;
  const Index count = length(space.free);
  Eigen::MatrixXf scores = Eigen::MatrixXf::Zero(length(probes), count);
  const double flops = static_cast<double>(scores.size() * space.factor.rows());
  parallel_for((count + kTermsPerTask - 1) / kTermsPerTask, threads_for(flops, space.options.threads), [&] {
    return [&](Index task) {
      for (Index i = task * kTermsPerTask; i < std::min((task + 1) * kTermsPerTask, count); ++i) {
        for (const Index column : space.rules.widest_columns(space.free[i])) {
          for (Index r = 0; r < length(probes); ++r) {
            scores(r, i) += static_cast<float>(std::pow(probes[r].product(column), 2));
          }
        }
      }
    };
  });
  return scores;
}

}  // namespace

Terms promising_terms(const SearchSpace& space, const Incumbents& incumbents) {
  const TermRules& rules = space.rules;
  std::vector<Terms> models = best_models(space, incumbents);
  std::vector<bool> in_pool(rules.count());
  for (const Terms& model : models) {
    for (const int term : model) in_pool[term] = true;
  }

  if (models.empty()) models.push_back(rules.forced());
  const Index residuals = std::min<Index>(tuning::kPoolResiduals, length(models));
  SubsetFitter fitter(space.factor, rules);
  std::vector<UnitColumns::Probe> probes;
  for (Index r = 1; r <= residuals; ++r) {
    fitter.fit(models[r * length(models) / residuals - 1]);
    probes.emplace_back(space.unit_columns(), residual_of(space.factor, fitter.subset()).normalized());
  }
  const Eigen::MatrixXf scores = screening_scores(space, probes);

  // The pool must be able to fill the largest model.
  const Index largest =
      space.by_criterion() ? std::max<Index>(length(models[0]), space.least_size) : space.most_size;
  const Index wanted = std::min(tuning::kPoolTermsPerResidual + largest, scores.cols());
  Indices order(scores.cols());
  for (Index r = 0; r < residuals; ++r) {
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + wanted, order.end(), [&](Index a, Index b) {
      return std::pair(scores(r, a), b) > std::pair(scores(r, b), a);
    });
    for (Index i = 0; i < wanted; ++i) in_pool[space.free[order[i]]] = true;
  }

  const Terms& needs_first = rules.needs_first_order();
  for (auto term = needs_first.rbegin(); term != needs_first.rend(); ++term) {
    if (!in_pool[*term]) continue;
    for (const Index needed : rules[*term].needs) in_pool[needed] = true;
  }
  Terms pool;
  std::copy_if(space.free.begin(), space.free.end(), std::back_inserter(pool),
               [&](int term) { return in_pool[term]; });
  return pool;
}

}  // namespace leapfit::search

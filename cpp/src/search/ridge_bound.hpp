// The ridge bound, which needs no p x p matrix. docs/search.md proves it.
//
// Let the columns have length 1, let mu be below every eigenvalue of their Gram matrix, and let d be mu plus
// the ridge. For any coefficients b, with r = y - X b and g = X'r + mu b, a subset's objective is at least
//
//     r'r + 2 r'X b + mu b'b - the sum over its columns of g_j^2 / d.
//
// That is a base, less a gain for each term that is in. The best b solves the perspective relaxation, and has
// few entries that are not 0.
#pragma once

#include "search/decisions.hpp"
#include "search/relaxation.hpp"
#include "search/task_queue.hpp"

namespace leapfit::search {

// One thread's bound. It starts each task from where the last left off.
class RidgeBound {
 public:
  explicit RidgeBound(const SearchSpace& space);

  // Improves b until the bound closes the task's sizes or can gain no more. `limits` has, for each size of
  // the search, the objective above which a subset cannot matter. The bound holds wherever this stops.
  void solve(const Task& task, const Vector& limits, const StopToken& stop);

  // The rest describe the last task that was solved.
  double lower_bound(int size) const;
  Decisions decide(const Task& task, const Vector& limits) const;
  int branching_term(const Task& task) const;
  // What the relaxation pays for a term.
  double marginal_price() const { return relaxation_.price(); }
  // In multiply-adds, over all its tasks.
  double work() const { return work_ + relaxation_.work(); }

 private:
  int size_of(int term) const { return space_.size_of(1, space_.rules.width(term)); }
  Relaxation::Budget budget_of(const Task& task, const Vector& limits) const;
  void price(const Task& task);
  Terms underpriced_terms(const Task& task) const;

  const SearchSpace& space_;
  Relaxation relaxation_;
  int fixed_size_ = 0;
  double work_ = 0;
  std::vector<double> gains_;   // by free term, for each unit of its size
  std::vector<double> bounds_;  // by the size that is added
};

}  // namespace leapfit::search

// The proof that no subset beats the incumbents: the tasks that are open, and the running of them.
#pragma once

#include "search/deadline.hpp"
#include "search/incumbents.hpp"
#include "search/task_queue.hpp"

namespace leapfit::search {

class Proof {
 public:
  // It starts with one task, which has every subset.
  Proof(const SearchSpace& space, Incumbents& incumbents, Deadline& deadline, int threads);

  // Works until no task is open, the deadline passes, or the outcome comes to depend on the threads.
  void run();

  // By size, a floor on the norms of the subsets that have not been ruled out.
  std::vector<double> lower_bounds() const;

 private:
  void run_small_sizes_first();
  bool run_sizes(int hi, double until);
  bool must_end() const;

  const SearchSpace& space_;
  Incumbents& incumbents_;
  Deadline& deadline_;
  const int threads_;
  std::vector<Task> tasks_;
  std::vector<double> root_bounds_;
};

}  // namespace leapfit::search

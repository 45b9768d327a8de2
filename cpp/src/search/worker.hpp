// The careful part of the search. It builds each task afresh from R, settles its ties, and passes it to the
// tree if that can be trusted with it. Otherwise it branches, in a way that leads towards tasks that can.
#pragma once

#include "search/block_bound.hpp"
#include "search/ridge_bound.hpp"
#include "search/tree.hpp"

namespace leapfit::search {

// One thread of a search.
class Worker {
 public:
  explicit Worker(const Shared& shared);

  // Takes tasks until there are none.
  void run();

 private:
  // What is known of the task at hand.
  struct Analysis {
    const ProjectedProblem& problem;
    const Basis& basis;
    int fixed_size;
    std::optional<BlockBound> bound{};
  };

  void process(Task& task);
  bool apply_rules(Task& task, std::vector<Terms>& forbidden) const;
  void close_sizes_by_bound(Task& task) const;
  bool settle_end_sizes(Task& task, const ProjectedProblem& problem);
  bool has_redundant_fixed_term(const Task& task);
  void branch_on_coding(Task& task, const ProjectedProblem& problem);

  // In wide_tasks.cpp.
  bool suits_ridge_bound(const Task& task) const;
  void process_by_ridge_bound(Task& task);
  bool is_due_for_tree(const Task& task, int fixed_size, bool bound_is_weak) const;
  bool offer_each_addition(const Task& task, int fixed_size);
  void split_by_ridge_bound(Task task, std::vector<Task>& children);

  bool is_few_of_many(const Task& task, const ProjectedProblem& problem) const;
  bool suits_tree(const Task& task, const Analysis& analysis) const;
  void raise_root_bounds(const Task& task, const Analysis& analysis);

  void tighten_block_bound(const Task& task, Analysis& analysis) const;
  bool has_too_many_sizes(const Task& task, const Analysis& analysis) const;
  double lower_bound(const Task& task, const Analysis& analysis, int size) const;
  Vector limits_of(const Analysis& analysis, int lo, int hi) const;
  bool is_settled(const Task& task, const Analysis& analysis, int size);
  bool loses_every_tie(const Task& task, int fixed_size, int size, const Decisions& decisions);
  double least_error(const Task& task, int size) const;

  void branch(const Task& task, const Analysis& analysis);
  int branching_term(const Analysis& analysis) const;
  void leave_unproved(const Task& task);
  void push_children(const Task& task, int term);
  Task child_of(const Task& task, const Terms& required, const Terms& excluded) const;

  const Shared shared_;
  const SearchSpace& space_;
  Incumbents& incumbents_;
  const int thread_;
  SubsetFitter fitter_;
  IncrementalQr fixed_qr_;  // of the last task's fixed columns
  Tree tree_;
  std::optional<RidgeBound> ridge_bound_;
};

}  // namespace leapfit::search

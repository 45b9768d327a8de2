// The fast part of the search: depth first through nodes that are updated in O(m^2).
//
// It only ever proves that subsets miss their cutoff. Whatever it cannot rule out is offered to the
// incumbents, and so fitted by QR. Where ties or rounding make that common, it hands the task back.
//
// tree.cpp walks the tree, and node_strategy.cpp decides what to do at a node.
#pragma once

#include <deque>

#include "search/deadline.hpp"
#include "search/enumeration.hpp"
#include "search/incumbents.hpp"
#include "search/perspective.hpp"
#include "search/task_queue.hpp"

namespace leapfit::search {

// What the threads of a search share.
struct Shared {
  const SearchSpace& space;
  Incumbents& incumbents;
  TaskQueue& queue;
  Deadline& deadline;
  const StopToken& stop;
  std::vector<double>& root_bounds;  // by size, on the norm of any subset; only a root task writes to it
};

class Tree {
 public:
  Tree(const Shared& shared, int thread, SubsetFitter& fitter);

  // To be filled with the task's subsets before `search`.
  Node& root() { return level(0).node; }
  void search(const Task& task);

  // Raises the shared root bounds to what the drop bound proves, and if `strongly` the perspective bound. The
  // root has H.
  void raise_root_bounds(bool strongly);

 private:
  struct Level {
    Node node;
    std::optional<int> branch;  // the column that the level below has fixed in, and that this one drops next
  };
  // The position of a column to branch on, or nothing if the node has changed and needs another look.
  using Branch = std::optional<int>;

  Level& level(int depth);
  void visit(int depth);
  void visit_child(int depth);
  bool settle_end_sizes(int depth);
  int sizes_per_subtree(const Node& node) const;

  void fix_term(const Node& from, Node& to, int at);
  void drop_term(Node& node, int at);
  int term_at(const Node& node, int at) const { return space_.rules.term_of(node.column(at)); }
  Terms fixed_terms(const Node& node) const { return {path_.begin(), path_.begin() + node.fixed}; }
  Terms free_terms(const Node& node, std::optional<int> dropped = {}) const;
  void offer(Terms terms);

  void poll_and_share_work(int depth);
  void report_progress(int depth);
  void read_cutoffs();
  void hand_over(int depth, bool with_node);

  // In node_strategy.cpp.
  Branch examine_with_inverse(Node& node);
  Branch examine_without_inverse(Node& node);
  int branch_by_add_bound(const Node& node);
  Branch enumerate(Node& node, int most_added);
  void offer_survivors(const Node& node, int added);
  void close_sizes(Node& node, const Prices& prices) const;
  void close_sizes_by_perspective(Node& node);
  bool scale_is_worthwhile(const Node& node) const;
  void choose_scale_and_bound(Node& node);
  bool score_by_prices(const Node& node);
  bool fix_by_prices(Node& node);
  void score_branches(const Node& node);
  int choose_branch(Node& node);
  int branch_strongly(const Node& node);
  // How far the bound on a size is below its limit.
  double bound_gap(const Node& node, const Prices& prices, int size) const {
    return limits_[size] - prices.lower_bound(node.size + node.free_size - size);
  }

  const Shared shared_;
  const SearchSpace& space_;
  const int thread_;
  const bool structured_;
  SubsetFitter& fitter_;

  std::deque<Level> levels_;
  Terms path_;                  // the fixed terms of the deepest node; those of the others are prefixes
  std::vector<double> limits_;  // by size: the RSS, in the root's units, above which a subset cannot matter
  int version_ = -1;            // of the cutoffs that `limits_` come from
  std::int64_t nodes_ = 0;
  std::int64_t reported_nodes_ = 0;
  std::int64_t wasted_fits_ = 0;
  std::int64_t work_ = 0;  // since the last poll, in entries of a matrix
  bool giving_up_ = false;

  Node trial_;
  GroupAggregator aggregator_;
  Enumerator enumerator_;
  Perspective perspective_;
  Prices prices_[2];  // the drop bound's, or the perspective bound's for the two ends of the sizes
  Buffer<double> scores_;
  std::vector<double> term_scores_;
};

}  // namespace leapfit::search

// The fast part of the search: depth first through nodes that are updated in O(m^2).
//
// It only ever proves that subsets miss their cutoff. Whatever it cannot rule out goes to the podium, to be
// fitted by QR. Where ties or rounding make that common, it hands the task back.
#pragma once

#include <deque>

#include "search/enumeration.hpp"
#include "search/perspective.hpp"
#include "search/podium.hpp"
#include "search/pool.hpp"

namespace leapfit::search {

class Tree {
 public:
  Tree(const Candidates& candidates, Podium& podium, Pool& pool, Watch& watch, int worker);

  // To be filled with the task's subsets before `search`.
  Node& root() { return level(0).node; }
  void search(const Task& task);

  // Raises the floor on each size's residual to what the perspective bound of the root proves.
  void raise_floors(std::vector<double>& floors);

 private:
  // In entries of a matrix: some tens of microseconds.
  static constexpr std::int64_t kWorkBetweenChecks = 100'000;

  struct Level {
    Node node;
    int branch = -1;  // the column that the level below has fixed in, and that this one will drop next
  };
  // Besides the position of a column to branch on, a look at a node may end in:
  enum Verdict { kLookAgain = -1, kUndecided = -2 };

  Level& level(int depth);
  void visit(int depth);
  bool settle_ends(int depth);
  int band(const Node& node) const;

  // In look.cpp.
  int look_from_above(Node& node);
  int look_from_below(Node& node);
  int enumerate(Node& node, int most_added);
  void trim(Node& node, const Prices& prices) const;
  void trim_by_perspective(Node& node);
  bool tune_if_worthwhile(Node& node);
  bool fix_by_prices(Node& node);
  int choose_branch(Node& node);
  int try_branches(const Node& node);

  void fix_term(const Node& from, Node& to, int at);
  void drop_term(Node& node, int at);
  int term_at(const Node& node, int at) const { return candidates_.term_of(node.column(at)); }
  Terms fixed_terms(const Node& node) const { return {path_.begin(), path_.begin() + node.fixed}; }
  Terms free_terms(const Node& node, int dropped = -1) const;
  void offer(Terms terms);

  void attend(int depth);
  void read_cutoffs();
  void hand_over(int depth, bool with_node);
  double room(const Node& node, const Prices& prices, int size) const {
    return limits_[size] - prices.floor(node.size + node.spare - size);
  }

  const Candidates& candidates_;
  Podium& podium_;
  Pool& pool_;
  Watch& watch_;
  const int worker_;
  const bool structured_;

  std::deque<Level> levels_;
  Terms path_;                  // the fixed terms of the deepest node; those of the others are prefixes
  std::vector<double> limits_;  // by size: the RSS, in the root's units, above which a subset cannot matter
  int version_ = -1;
  std::int64_t nodes_ = 0, reported_nodes_ = 0, wasted_offers_ = 0, work_ = 0;
  bool giving_up_ = false;

  Node trial_;
  Pooler pooler_;
  Enumerator enumerator_;
  Perspective perspective_;
  Prices prices_[2];  // the drop bound's, or the perspective bound's for the two ends of the sizes
  Buffer<double> scores_;
  std::vector<double> term_scores_;
};

}  // namespace leapfit::search

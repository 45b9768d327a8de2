// The top of the exact sum's tree, which works by QR on any terms and any data. It decides the terms that
// have rules, several columns or near dependencies, and hands what is left to a GramTree.
#pragma once

#include "averaging/gram_tree.hpp"

namespace leapfit::averaging {

inline constexpr std::int64_t kWorkOfFit = 2000;  // at least, in the units of Pass::work

// The models that have all the fixed terms, and any of the free ones.
struct Subtree {
  Terms fixed;  // in increasing order, with all that they need
  Terms free;
  double log_cap = std::numeric_limits<double>::max();  // the least ceiling of any ancestor
};

class TermTree {
 public:
  explicit TermTree(const ModelSpace& space);

  struct Plan {
    double log_ceiling;
    int branch = -1;  // none if there is one model or no weight
    bool by_gram = false;
  };
  Plan plan_for(const Subtree& subtree, std::int64_t& work);
  // The models that have the plan's branch. The subtree is left with those that do not.
  Subtree split(Subtree& subtree, const Plan& plan) const;
  void add(Subtree subtree, Tally& tally, Pass& pass);

 private:
  bool is_simple(int term, const std::vector<bool>& needed) const;
  int first_dependent(const Indices& slopes, const Terms& free);
  double ceiling_of(const Subtree& subtree, double least_rss) const;

  const ModelSpace& space_;
  const TermRules& rules_;
  SubsetFitter fitter_;
  IncrementalQr qr_;
  GramTree gram_tree_;
  std::vector<bool> affects_coding_;  // by term: it is recoded, or recodes another
};

// The logarithm of the number of subsets of at most `most` out of `count`.
double log_subset_count(Index count, Index most);

}  // namespace leapfit::averaging

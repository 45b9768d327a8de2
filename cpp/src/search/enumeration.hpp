// The last few columns, by trying every set of them.
//
// A set gains at least T exactly when its block of K = G - c c' / T is not positive definite. So the test is the
// sign of a small determinant, with no division. It proves that no set is good enough, or points to a column of
// one that may be, and the tree then branches on that column.
#pragma once

#include "search/node.hpp"

namespace leapfit::search {

class Enumerator {
 public:
  static constexpr int kMostAdded = 3, kNone = -1;

  // `interrupted` is asked about every millisecond of a long enumeration, which then ends with any column.
  Enumerator(const Candidates& candidates, std::function<bool()> interrupted)
      : candidates_(candidates), interrupted_(std::move(interrupted)) {}

  // Terms of several columns are enumerated one at a time only.
  static bool can_add(const Node& node, int added) { return added <= (node.spare == node.count ? kMostAdded : 1); }

  // A column of some set of `added` terms that may gain `needed`, or kNone. O(m^added).
  int doubt(const Node& node, int added, double needed);

 private:
  int doubt_term(const Node& node, double needed);
  int doubt_pair(const Node& node, double needed) const;
  int doubt_triple(const Node& node, double needed);

  const Candidates& candidates_;
  std::function<bool()> interrupted_;
  Buffer<double> diagonal_, scale_, scaled_products_;
  Buffer<float> strips_;
};

}  // namespace leapfit::search

// The last few columns, by trying every set of them.
//
// A set gains at least T exactly when its block of K = G - c c' / T is not positive definite. So the test is
// the sign of a small determinant, with no division. It leaves a few survivors to be fitted. If there are
// more, it points to a column of one, and the tree branches on that.
#pragma once

#include <array>

#include "search/node.hpp"

namespace leapfit::search {

class Enumerator {
 public:
  static constexpr int kMostAdded = 3, kNone = -1;

  // `stop` is read about every millisecond of a long enumeration, which then ends with any column.
  Enumerator(const SearchSpace& space, const StopToken& stop) : space_(space), stop_(stop) {}

  // Terms of several columns are enumerated one at a time only.
  static bool can_add(const Node& node, int added) {
    return added <= (node.free_size == node.count ? kMostAdded : 1);
  }

  // Looks for the sets of `added` terms that may gain `needed`, in O(m^added). Returns kNone if they are all
  // among the survivors, and otherwise a column of one.
  int screen(const Node& node, int added, double needed);
  // Each holds a position for each of the `added` terms.
  const std::vector<std::array<int, kMostAdded>>& survivors() const { return survivors_; }

 private:
  bool add_survivor(int first, int second = kNone, int third = kNone);
  int screen_term(const Node& node, double needed);
  int screen_pair(const Node& node, double needed, bool listing);
  int screen_triple(const Node& node, double needed);
  int list_triples(const Node& node, double needed, int last);

  const SearchSpace& space_;
  const StopToken& stop_;
  Buffer<double> diagonal_, scale_, scaled_products_;
  Buffer<float> strips_;
  std::vector<std::array<int, kMostAdded>> survivors_;
};

}  // namespace leapfit::search

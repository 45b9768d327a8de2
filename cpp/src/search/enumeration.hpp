// The last few columns, by trying every set of them.
//
// A set gains at least T exactly when its block of K = G - c c' / T is not positive definite. So the test is
// the sign of a small determinant, with no division. It leaves a few survivors to be fitted. If there are
// more, it names a column of one, and the tree branches on that.
#pragma once

#include <array>
#include <optional>

#include "search/node.hpp"

namespace leapfit::search {

class Enumerator {
 public:
  static constexpr int kMostAdded = 3;

  // The position of a column to branch on, or nothing if the survivors are all the sets that may gain enough.
  using Branch = std::optional<int>;
  // The positions of a set's columns. Only the first `added` count.
  using Survivor = std::array<int, kMostAdded>;

  // `stop` is read about every millisecond of a long enumeration, which then ends with any column.
  Enumerator(const SearchSpace& space, const StopToken& stop) : space_(space), stop_(stop) {}

  // Terms of several columns are enumerated one at a time only.
  static bool can_add(const Node& node, int added) {
    return added <= (node.free_size == node.count ? kMostAdded : 1);
  }

  // Looks for the sets of `added` terms that may gain `needed`, in O(m^added).
  Branch screen(const Node& node, int added, double needed);
  const std::vector<Survivor>& survivors() const { return survivors_; }

 private:
  bool has_too_many_survivors() const;
  int best_single_column(const Node& node);
  bool fill_diagonal(const Node& node, double needed);
  Branch list_single_columns(const Node& node, int added);
  Branch screen_wide_terms(const Node& node, double needed) const;
  bool pair_may_survive(const Node& node, double needed, int last) const;
  Branch screen_pairs(const Node& node, double needed);
  void fill_strips(const Node& node, double needed);
  float* strip_of(int column);
  bool triple_may_survive(int first_last);
  Branch screen_triples(const Node& node, double needed);
  void list_triples(const Node& node, double needed, int last);

  const SearchSpace& space_;
  const StopToken& stop_;
  Buffer<double> diagonal_;         // of K
  Buffer<double> scale_;            // gives K a unit diagonal
  Buffer<double> scaled_products_;  // c / sqrt(T), times that scale
  Buffer<float> strips_;  // the scaled K, in strips of one vector's width, each stored row after row
  int strip_rows_ = 0;
  std::vector<Survivor> survivors_;
};

}  // namespace leapfit::search

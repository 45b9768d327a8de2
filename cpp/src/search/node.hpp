// A node of the tree: some columns are fixed in, and the free ones are seen from two sides.
//
// From below, they have a Gram matrix G and products c with the response, once the fixed columns are
// projected out. From above, they have H = G^-1 and their coefficients in the model that has them all. Fixing
// a column in eliminates it from G and omits it from H. Dropping it does the reverse.
//
// The diagonal of G starts a little low and that of H a little high, by more than all later rounding.
// Elimination keeps that order, so whatever is derived from either side errs towards a smaller RSS.
#pragma once

#include "search/candidates.hpp"
#include "search/lanes.hpp"

namespace leapfit::search {

struct Side {
  double *matrix, *diagonal, *products;
  double rss;
};

// The part of a node that is copied as it is.
struct NodeState {
  int count = 0;        // free columns
  int fixed = 0;        // fixed terms
  int size = 0;         // of those terms
  int spare = 0;        // the size of the free terms
  int lo = 0, hi = -1;  // the sizes that are still open
  bool two_sided = false;
  bool imprecise = false;  // an elimination lost nearly all digits, so the node must be built again from R

  double unit = 1;    // the residual length that counts as 1 here
  double margin = 0;  // the error in residual lengths that inverting R may have caused
  double shift = 0;   // of the diagonals

  bool coupling_valid = false;
  bool perspective = false;  // H is scaled so that I - H is positive definite, and that bound is in use
  int tuned_count = 0;       // `count` when that scale was last chosen
  double levels[2] = {};     // with `duals`: where the perspective bounds of `lo` and `hi` left off
};

// Entries by column are padded to whole vectors with zeros, and diagonals with ones. A matrix's padding is
// finite and means nothing.
class Node : public NodeState {
 public:
  Node() = default;
  Node(const Node&) = delete;

  // Makes room for these columns. The caller fills in the sides.
  void start(const Candidates& candidates, const Indices& columns, bool with_drop_side);
  void copy(const Node& from);
  // Becomes `from`, which may be this node, with one column fixed in. The last column takes its place.
  void fix(const Node& from, int at);
  void drop(int at);

  bool open() const { return lo <= hi; }
  Index column(int at) const { return static_cast<Index>(ids_[at]); }
  const double* row(const Side& side, int at) const { return side.matrix + Index{at} * stride; }
  Index bytes() const { return length(storage_) * Index{sizeof(double)}; }

  Side below{}, above{};
  int stride = 0;
  double* live;     // 1, and 0 in the padding
  double* counted;  // what each column adds to the size: 0 for the further columns of a term that counts once
  double* weights;  // from above: sign(coefficient) / sqrt(H_ii)
  double* coupling;  // how strongly the other columns can work with this one: see bounds.hpp
  double* duals[2];

 private:
  void lay_out();
  void adopt(const Node& from);
  void remove(const Node& from, int at, Side Node::* eliminated, Side Node::* omitted, double sign);

  Buffer<double> storage_;
  double *ids_, *pivot_;
};

}  // namespace leapfit::search

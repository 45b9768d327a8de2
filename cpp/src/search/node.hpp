// A node of the tree: some columns are fixed in, and the free ones are seen from two sides.
//
// From below, they have a Gram matrix G and products c with the response, once the fixed columns are
// projected out. From above, they have H = G^-1 and their coefficients in the model that has them all. Fixing
// a column in eliminates it from G and omits it from H. Dropping it does the reverse.
//
// The diagonal of G starts a little low and that of H a little high, by more than all later rounding.
// Elimination keeps that order, so whatever is derived from either side errs towards a smaller RSS.
#pragma once

#include "search/basis.hpp"
#include "search/lanes.hpp"

namespace leapfit::search {

// The RSS above which a subset misses a cutoff on its norm, or -1 if all do. `unit` is the norm that counts
// as 1, and `margin` the error of norms in that unit.
inline double rss_limit(double cutoff, double unit, double margin) {
  return cutoff < 0 ? -1 : std::pow(cutoff / unit + margin, 2);
}

// The reverse: the bound on norms that a bound on the RSS gives.
inline double norm_bound(double rss, double unit, double margin) {
  return (std::sqrt(std::max(rss, 0.0)) - margin) * unit;
}

// Narrows a range of sizes to those between that of the fixed terms and that of all the terms.
inline void clip_sizes(int& lo, int& hi, int fixed_size, int full_size, Index terms_left) {
  lo = std::max(lo, fixed_size);
  hi = std::min(hi, terms_left > 0 ? full_size : fixed_size);
  if (terms_left < 0) hi = -1;
}

struct GramSystem {
  double *matrix, *diagonal, *products;
  double rss;
};

// The part of a node that is copied as it is.
struct NodeState {
  int count = 0;        // free columns
  int fixed = 0;        // fixed terms
  int size = 0;         // of those terms
  int free_size = 0;    // the size of the free terms
  int lo = 0, hi = -1;  // the sizes that are still open
  bool has_inverse = false;
  bool imprecise = false;  // an elimination lost nearly all digits, so the node must be built again from R

  double unit = 1;         // the residual length that counts as 1 here
  double margin = 0;       // the error in residual lengths that inverting R may have caused
  double shift = 0;        // of the diagonals
  double least_pivot = 0;  // a column with less on the diagonal of G cannot be trusted to add to the rank

  bool coupling_valid = false;
  bool perspective = false;  // H is scaled so that I - H is positive definite, and that bound is in use
  int count_at_scaling = 0;  // `count` when that scale was last chosen
  double levels[2] = {};     // with `duals`: where the perspective bounds of `lo` and `hi` left off
};

// Entries by column are padded to whole vectors with zeros, and diagonals with ones. A matrix's padding is
// finite and means nothing.
class Node : public NodeState {
 public:
  Node() = default;
  Node(const Node&) = delete;

  // Becomes the root of a task that has this many fixed terms and adds at most `most_added` to its size. It
  // takes H from the basis, which then has no dependencies. Throws Stopped.
  void build(const SearchSpace& space, const ProjectedProblem& problem, const Basis& basis, Index fixed_terms,
             int most_added, const StopToken& stop);
  void copy(const Node& from);
  // Becomes `from`, which may be this node, with one column fixed in. The last column takes its place.
  void fix(const Node& from, int at);
  void drop(int at);
  // Changes the basis of H within each term, so that the term's own block is diagonal. A term goes in or out
  // whole, so any basis will do, and the bounds lose nothing to correlations within it.
  void decorrelate_terms(const TermRules& rules);
  // The positions of the columns of each term that has several.
  std::vector<std::vector<int>> wide_terms(const TermRules& rules) const;

  bool open() const { return lo <= hi; }
  void close() { hi = -1; }
  Index column(int at) const { return static_cast<Index>(ids_[at]); }
  const double* row(const GramSystem& side, int at) const { return side.matrix + Index{at} * stride; }
  Index bytes() const { return length(storage_) * Index{sizeof(double)}; }

  GramSystem gram{};
  GramSystem inverse_gram{};
  int stride = 0;
  double* column_mask;   // 1, and 0 in the padding
  double* column_sizes;  // what each column adds to the size: 0 for the further columns of a term that counts
                         // once
  double* weights;       // from above: sign(coefficient) / sqrt(H_ii)
  double* coupling;      // how strongly the other columns can work with this one: see bounds.hpp
  double* duals[2];

 private:
  void lay_out();
  void decorrelate(const std::vector<int>& positions);
  void copy_vectors(const Node& from);
  void remove(const Node& from, int at, GramSystem Node::* eliminated, GramSystem Node::* omitted,
              double sign);

  Buffer<double> storage_;
  double *ids_, *pivot_;
};

}  // namespace leapfit::search

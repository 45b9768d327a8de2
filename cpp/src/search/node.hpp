// A node of the tree: some columns are fixed in, and the others are free.
//
// The node holds two systems of equations for the free columns. `gram` has their Gram matrix G and their
// products c with the response, once the fixed columns are projected out. `inverse_gram` has H = G^-1 and
// their coefficients in the model that has them all. Fixing a column in eliminates it from G and omits it
// from H. Dropping it does the reverse.
//
// The diagonal of G starts a little low and that of H a little high, by more than all later rounding.
// Elimination keeps that order, so whatever is derived from either side errs towards a smaller RSS.
#pragma once

#include <cassert>

#include "search/basis.hpp"
#include "search/vector_loops.hpp"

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

// A symmetric matrix over the free columns, its right-hand side, and the RSS that goes with them.
struct GramSystem {
  double* matrix;    // G or H, with rows that are Node::stride apart
  double* diagonal;  // a copy of the matrix's, for vector loads
  double* products;  // c, or the coefficients H c
  double rss;        // of the fixed columns alone, or of all columns
};

// The two ends of a node's range of open sizes, as indices.
enum End { kLowEnd = 0, kHighEnd = 1 };

// The part of a node that is copied as it is.
struct NodeState {
  int count = 0;      // free columns
  int fixed = 0;      // fixed terms
  int size = 0;       // the size of the fixed terms
  int free_size = 0;  // the size of the free terms
  int lo = 0;         // the lowest size that is still open
  int hi = -1;        // the highest
  bool has_inverse = false;
  bool imprecise = false;  // an elimination lost nearly all digits, so the node must be built again from R

  double unit = 1;         // the residual length that counts as 1 here
  double margin = 0;       // the error in residual lengths that inverting R may have caused
  double shift = 0;        // the share by which the diagonals were moved
  double least_pivot = 0;  // a column with less on the diagonal of G cannot be trusted to add to the rank

  bool coupling_valid = false;  // `weights` and `coupling` are up to date
  bool perspective = false;     // H is scaled so that I - H is positive definite, and that bound is in use
  int count_at_scaling = 0;     // `count` when that scale was last chosen
  double thresholds[2] = {};    // by End, with `duals`: where the perspective bound left off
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
  // Leaves a column out. The last column takes its place.
  void drop(int at);
  // Changes the basis of H within each term, so that the term's own block is diagonal. A term goes in or out
  // whole, so any basis will do, and the bounds lose nothing to correlations within it.
  void decorrelate_terms(const TermRules& rules);
  // The positions of the columns of each term that has several.
  std::vector<std::vector<int>> wide_terms(const TermRules& rules) const;

  bool open() const { return lo <= hi; }
  void close() { hi = -1; }
  // The column of the design at a position.
  Index column(int at) const {
    assert(at >= 0 && at < count);
    return static_cast<Index>(column_ids_[at]);
  }
  const double* row(const GramSystem& system, int at) const { return system.matrix + Index{at} * stride; }
  double* row(const GramSystem& system, int at) { return system.matrix + Index{at} * stride; }
  Index bytes() const { return length(storage_) * Index{sizeof(double)}; }

  GramSystem gram{};
  GramSystem inverse_gram{};
  int stride = 0;

  // These have an entry for each column.
  double* column_mask;   // 1, and 0 in the padding
  double* column_sizes;  // what it adds to the size: 0 for the further columns of a term that counts once
  double* weights;       // sign(coefficient) / sqrt(H_ii), or without H, 1 / sqrt(G_ii)
  double* coupling;      // r_i of the drop bound, or without H, of the add bound: see bounds.hpp
  double* duals[2];      // by End: the vector u of the perspective bound

 private:
  void lay_out();
  void choose_margins(const SearchSpace& space, const ProjectedProblem& problem, int most_added);
  void build_gram(const ProjectedProblem& problem, const StopToken& stop);
  void build_inverse_gram(const Basis& basis);
  void decorrelate(const std::vector<int>& positions);
  void copy_vectors(const Node& from);
  void uncouple(const double* inverse_row, int at);
  double eliminate_from_vectors(GramSystem& system, const double* pivot_row, int at, double rss_sign);
  void remove_from_vectors(int at);
  void omit_from_matrix(GramSystem& system, const double* source, int source_stride, int at);

  Buffer<double> storage_;
  double* column_ids_;  // as doubles, so that they move with the other vectors
  double* pivot_row_;   // of the elimination under way
};

}  // namespace leapfit::search

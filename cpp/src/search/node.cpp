#include "search/node.hpp"

#include <algorithm>

namespace leapfit::search {
namespace {

// The storage starts with this many vectors that have an entry for each column. The diagonals come first.
constexpr int kVectors = 12;
constexpr int kDiagonals = 2;

// Without H, the shift allows for this many times the eliminations expected, and this many columns a term.
constexpr int kEliminationMargin = 4;
constexpr int kColumnsPerTerm = 4;
// A pivot or an RSS is trusted if it is this many times the shift.
constexpr double kLeastPivotShifts = 1e3;
// A column surely adds to the rank if its remainder is this many times the rank rule's allowance.
constexpr double kLeastPivotNoises = 100;

using MatrixView = Eigen::Map<Matrix, 0, Eigen::OuterStride<>>;
using VectorView = Eigen::Map<Vector>;

// Writes the matrix without row and column `at`, whose place the last ones take. To eliminate, it also
// subtracts pivot pivot' times `inverse`, where `pivot` is in the new order. `to` may be `from`.
template <bool Eliminate>
void shrink(const double* from, Index from_stride, double* to, Index to_stride, int last, int at,
            const double* pivot, double inverse) {
  const auto write_rows = [&](auto vectors) {
    for (int i = 0; i < last; ++i) {
      const double* source = from + (i == at ? last : i) * from_stride;
      double* target = to + i * to_stride;
      const double times = Eliminate ? pivot[i] * inverse : 0;
      const double moved = Eliminate ? source[last] - times * pivot[at] : source[last];
      for (int j = 0; j < vectors * kLanes; j += kLanes) {
        const Doubles entries = load(source + j);
        store(target + j, Eliminate ? less_product(entries, times, load(pivot + j)) : entries);
      }
      target[at] = moved;
    }
  };
  constexpr int kMostUnrolled = 8;
  const int vectors = padded<double>(last) / kLanes;
  if (vectors > kMostUnrolled) {
    write_rows(vectors);
  } else {
    with_constant<kMostUnrolled>(vectors, write_rows);
  }
}

// The same without elimination, for a matrix that stays where it is: only one row and one column change.
void omit_in_place(double* matrix, Index stride, int last, int at) {
  const double* moved = matrix + last * stride;
  for (int j = 0; j < last; j += kLanes) store(matrix + at * stride + j, load(moved + j));
  for (int i = 0; i < last; ++i) matrix[i * stride + at] = moved[i];
  matrix[at * stride + at] = moved[last];
}

}  // namespace

// Points the vectors and matrices into the storage, which grows if it must.
void Node::lay_out() {
  stride = padded<double>(std::max(count, 1));
  const Index area = Index{count} * stride;
  const int matrices = has_inverse ? 2 : 1;
  const Index needed = kVectors * stride + matrices * area + Floats::kCount;  // a read may pass the last row
  if (length(storage_) < needed) storage_.resize(needed);
  double* next = storage_.data();
  for (double** vector :
       {&gram.diagonal, &inverse_gram.diagonal, &gram.products, &inverse_gram.products, &column_mask,
        &column_sizes, &weights, &coupling, &duals[kLowEnd], &duals[kHighEnd], &column_ids_, &pivot_row_}) {
    *vector = next;
    next += stride;
  }
  assert(next == storage_.data() + kVectors * stride);
  gram.matrix = next;
  inverse_gram.matrix = next + area;
}

void Node::build(const SearchSpace& space, const ProjectedProblem& problem, const Basis& basis,
                 Index fixed_terms, int most_added, const StopToken& stop) {
  static_cast<NodeState&>(*this) = {};
  count = static_cast<int>(problem.count());
  fixed = static_cast<int>(fixed_terms);
  size = space.size_of(fixed_terms, problem.fixed_rank);
  free_size = space.size_of(length(problem.terms), count);
  has_inverse = basis.has_inverse();
  unit = problem.response_norm;
  margin = basis.margin;
  choose_margins(space, problem, most_added);

  storage_.clear();
  lay_out();
  std::fill_n(storage_.data(), kDiagonals * stride, 1.0);
  for (int i = 0; i < count; ++i) {
    const bool starts_term = problem.starts[problem.places[i]] == i;
    column_ids_[i] = static_cast<double>(problem.columns[i]);
    column_mask[i] = 1;
    column_sizes[i] = space.sized_by_rank() || starts_term;
  }

  build_gram(problem, stop);
  inverse_gram.rss = basis.least_norm * basis.least_norm;
  if (!has_inverse) return;
  build_inverse_gram(basis);
  decorrelate_terms(space.rules);
}

// Sets `shift` and `least_pivot`.
void Node::choose_margins(const SearchSpace& space, const ProjectedProblem& problem, int most_added) {
  // Without H, only the columns that are added are ever eliminated.
  const int most_eliminated = kEliminationMargin * most_added * (space.rules.grouped() ? kColumnsPerTerm : 1);
  shift = diagonal_shift(has_inverse ? count : std::min(count, most_eliminated));
  least_pivot = kLeastPivotShifts * shift;
  // With H, no column is aliased. Without it, one may be, and the rank must not count it.
  if (!has_inverse && space.structured() && space.sized_by_rank()) {
    least_pivot = std::max(least_pivot, std::pow(kLeastPivotNoises * problem.most_noise.maxCoeff(), 2));
  }
}

void Node::build_gram(const ProjectedProblem& problem, const StopToken& stop) {
  const auto columns = problem.unit.leftCols(count);
  MatrixView matrix(gram.matrix, count, count, Eigen::OuterStride<>(stride));
  write_gram(columns, matrix, stop);
  if (problem.has_ridge()) matrix.diagonal() += problem.ridge.cwiseAbs2();
  matrix.diagonal() *= 1 - shift;
  VectorView(gram.diagonal, count) = matrix.diagonal();
  VectorView(gram.products, count).noalias() = columns.transpose() * problem.response();
  gram.rss = problem.response().squaredNorm() - shift;
}

// The basis has already raised the diagonal.
void Node::build_inverse_gram(const Basis& basis) {
  assert(count <= kMostInverseColumns && basis.inverse_gram.rows() == count);
  MatrixView(inverse_gram.matrix, count, count, Eigen::OuterStride<>(stride)) = basis.inverse_gram;
  VectorView(inverse_gram.diagonal, count) = basis.inverse_gram.diagonal();
  VectorView(inverse_gram.products, count) = basis.coef;
  inverse_gram.rss -= shift;
}

std::vector<std::vector<int>> Node::wide_terms(const TermRules& rules) const {
  std::vector<std::pair<int, int>> by_term;
  for (int i = 0; i < count; ++i) {
    const int term = rules.term_of(column(i));
    if (rules.width(term) > 1) by_term.emplace_back(term, i);
  }
  std::sort(by_term.begin(), by_term.end());
  std::vector<std::vector<int>> terms;
  for (Index i = 0; i < length(by_term); ++i) {
    if (i == 0 || by_term[i].first != by_term[i - 1].first) terms.emplace_back();
    terms.back().push_back(by_term[i].second);
  }
  return terms;
}

void Node::decorrelate_terms(const TermRules& rules) {
  if (!rules.grouped()) return;
  for (const std::vector<int>& positions : wide_terms(rules)) decorrelate(positions);
  coupling_valid = false;
}

// Gaussian elimination among the term's rows, which the columns then mirror.
void Node::decorrelate(const std::vector<int>& positions) {
  assert(has_inverse);
  GramSystem& system = inverse_gram;
  for (auto pivot = positions.begin(); pivot != positions.end(); ++pivot) {
    const double* source = row(system, *pivot);
    for (auto later = pivot + 1; later != positions.end(); ++later) {
      double* target = row(system, *later);
      const double times = target[*pivot] / source[*pivot];
      for (int j = 0; j < count; j += kLanes) {
        store(target + j, less_product(load(target + j), load(source + j), times));
      }
      system.products[*later] -= times * system.products[*pivot];
      for (double* dual : duals) dual[*pivot] += times * dual[*later];
    }
  }
  for (const int at : positions) {
    double* own = row(system, at);
    system.diagonal[at] = own[at] * (1 + shift);  // covers the rounding in what is set to zero
    for (const int other : positions) own[other] = 0;
    own[at] = system.diagonal[at];
    for (int i = 0; i < count; ++i) row(system, i)[at] = own[i];
  }
}

// Copies everything but the matrices.
void Node::copy_vectors(const Node& from) {
  assert(this != &from);
  static_cast<NodeState&>(*this) = from;
  gram.rss = from.gram.rss;
  inverse_gram.rss = from.inverse_gram.rss;
  lay_out();
  for (int j = 0; j < stride; j += kLanes) {
    for (int v = 0; v < kVectors; ++v) {
      store(&storage_[v * stride + j], load(&from.storage_[v * from.stride + j]));
    }
  }
}

void Node::copy(const Node& from) {
  copy_vectors(from);
  for (int i = 0; i < count; ++i) {
    std::copy_n(from.row(from.gram, i), stride, row(gram, i));
    if (has_inverse) std::copy_n(from.row(from.inverse_gram, i), stride, row(inverse_gram, i));
  }
}

// Each matrix is written straight from that of `from`, so making a child costs no separate copy.
void Node::fix(const Node& from, int at) {
  assert(at >= 0 && at < from.count);
  if (this != &from) copy_vectors(from);
  if (column_sizes[at] > 0) ++size;
  if (!has_inverse) coupling_valid = false;
  if (coupling_valid) uncouple(from.row(from.inverse_gram, at), at);

  if (!(gram.diagonal[at] > least_pivot)) imprecise = true;
  const double inverse = imprecise ? 0 : eliminate_from_vectors(gram, from.row(from.gram, at), at, -1);
  remove_from_vectors(at);
  if (has_inverse) omit_from_matrix(inverse_gram, from.inverse_gram.matrix, from.stride, at);
  if (imprecise) return;
  shrink<true>(from.gram.matrix, from.stride, gram.matrix, stride, count, at, pivot_row_, inverse);
  if (!(gram.rss > kLeastPivotShifts * shift)) imprecise = true;
}

void Node::drop(int at) {
  assert(at >= 0 && at < count);
  // Without H, the couplings can only fall, so the old ones still give a bound.
  if (has_inverse) coupling_valid = false;

  const bool eliminate = has_inverse && !imprecise;
  const double inverse = eliminate ? eliminate_from_vectors(inverse_gram, row(inverse_gram, at), at, 1) : 0;
  remove_from_vectors(at);
  omit_from_matrix(gram, gram.matrix, stride, at);
  if (!eliminate) return;
  shrink<true>(inverse_gram.matrix, stride, inverse_gram.matrix, stride, count, at, pivot_row_, inverse);
}

// Takes a column's part out of the drop bound's couplings, given its row of H.
inline void Node::uncouple(const double* inverse_row, int at) {
  const double weight = weights[at];
  for (int j = 0; j < count; j += kLanes) {
    const Doubles correlation = load(weights + j) * load(inverse_row + j) * weight;
    store(coupling + j, load(coupling + j) - max(0.0, correlation));
  }
}

// One step of Gaussian elimination on all of a system but its matrix. The RSS falls for a sign of -1 and
// rises for 1. Keeps the pivot's row for the matrix, and returns the inverse of the pivot.
inline double Node::eliminate_from_vectors(GramSystem& system, const double* pivot_row, int at,
                                           double rss_sign) {
  const double inverse = 1 / system.diagonal[at];
  const double times = system.products[at] * inverse;
  system.rss += rss_sign * times * system.products[at];
  for (int j = 0; j < count; j += kLanes) {
    const Doubles entry = load(pivot_row + j) * load(column_mask + j);
    store(pivot_row_ + j, entry);
    store(system.products + j, less_product(load(system.products + j), entry, times));
    store(system.diagonal + j, less_product(load(system.diagonal + j), entry, entry * inverse));
  }
  return inverse;
}

// Moves the last column's entries to `at`, and leaves padding in their place.
inline void Node::remove_from_vectors(int at) {
  if (column_sizes[at] > 0) --free_size;
  --count;
  assert(free_size >= 0 && free_size <= count);
  for (int v = 0; v < kVectors; ++v) {
    double* vector = &storage_[v * stride];
    vector[at] = vector[count];
    vector[count] = v < kDiagonals ? 1 : 0;
  }
}

// After `remove_from_vectors`: the system's matrix becomes `source` without row and column `at`.
inline void Node::omit_from_matrix(GramSystem& system, const double* source, int source_stride, int at) {
  if (source == system.matrix) {
    omit_in_place(system.matrix, stride, count, at);
  } else {
    shrink<false>(source, source_stride, system.matrix, stride, count, at, nullptr, 0);
  }
}

}  // namespace leapfit::search

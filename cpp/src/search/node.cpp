#include "search/node.hpp"

#include <algorithm>

namespace leapfit::search {
namespace {

constexpr int kStep = Doubles::kCount;
constexpr int kVectors = 12;        // with an entry per column; the first two are the diagonals
constexpr int kColumnsPerSize = 4;  // allowed for in the shift: four times the need, and four columns a term
constexpr double kLeastPivotShifts = 1e3;
constexpr double kLeastPivotNoises = 100;

// Writes the matrix without row and column `at`, whose place the last ones take. With a pivot, which is in
// the new order, it also subtracts pivot pivot' times `inverse`. `to` may be `from`.
template <bool Eliminate>
void shrink(const double* from, Index from_stride, double* to, Index to_stride, int last, int at,
            const double* pivot, double inverse) {
  const auto rows = [&](auto vectors) {
    for (int i = 0; i < last; ++i) {
      const double* source = from + (i == at ? last : i) * from_stride;
      double* target = to + i * to_stride;
      const double times = Eliminate ? pivot[i] * inverse : 0;
      const double moved = Eliminate ? source[last] - times * pivot[at] : source[last];
      for (int j = 0; j < vectors * kStep; j += kStep) {
        store(target + j,
              Eliminate ? less_product(load(source + j), times, load(pivot + j)) : load(source + j));
      }
      target[at] = moved;
    }
  };
  constexpr int kMostUnrolled = 8;
  const int vectors = padded<double>(last) / kStep;
  vectors > kMostUnrolled ? rows(vectors) : simd::with_constant<kMostUnrolled>(vectors, rows);
}

void omit_in_place(double* matrix, Index stride, int last, int at) {
  const double* moved = matrix + last * stride;
  for (int j = 0; j < last; j += kStep) store(matrix + at * stride + j, load(moved + j));
  for (int i = 0; i < last; ++i) matrix[i * stride + at] = moved[i];
  matrix[at * stride + at] = moved[last];
}

}  // namespace

void Node::lay_out() {
  stride = padded<double>(std::max(count, 1));
  const Index area = Index{count} * stride;
  const Index needed = kVectors * stride + (1 + has_inverse) * area + Floats::kCount;  // reads may run over
  if (length(storage_) < needed) storage_.resize(needed);
  double* next = storage_.data();
  for (double** vector :
       {&gram.diagonal, &inverse_gram.diagonal, &gram.products, &inverse_gram.products, &column_mask,
        &column_sizes, &weights, &coupling, &duals[0], &duals[1], &ids_, &pivot_}) {
    *vector = next, next += stride;
  }
  gram.matrix = next, inverse_gram.matrix = next + area;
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
  // Without H, only the columns that are added are ever eliminated.
  const int most_eliminated = kColumnsPerSize * most_added * (space.rules.grouped() ? kColumnsPerSize : 1);
  shift = diagonal_shift(has_inverse ? count : std::min(count, most_eliminated));
  least_pivot = kLeastPivotShifts * shift;
  // With H, no column is aliased. Without it, one may be, and the rank must not count it.
  if (!has_inverse && space.structured() && space.sized_by_rank()) {
    least_pivot = std::max(least_pivot, std::pow(kLeastPivotNoises * problem.most_noise.maxCoeff(), 2));
  }

  storage_.clear();
  lay_out();
  std::fill_n(storage_.data(), 2 * stride, 1.0);
  for (int i = 0; i < count; ++i) {
    ids_[i] = static_cast<double>(problem.columns[i]);
    column_mask[i] = 1;
    column_sizes[i] = space.sized_by_rank() || problem.starts[problem.places[i]] == i;
  }

  using Entries = Eigen::Map<Vector>;
  const auto matrix_of = [&](const GramSystem& side) {
    return Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(side.matrix, count, count,
                                                       Eigen::OuterStride<>(stride));
  };
  const auto columns = problem.unit.leftCols(count);
  write_gram(columns, matrix_of(gram), stop);
  matrix_of(gram).diagonal() *= 1 - shift;
  Entries(gram.diagonal, count) = matrix_of(gram).diagonal();
  Entries(gram.products, count).noalias() = columns.transpose() * problem.response();
  gram.rss = problem.response().squaredNorm() - shift;
  inverse_gram.rss = basis.least_norm * basis.least_norm;
  if (!has_inverse) return;
  matrix_of(inverse_gram) = basis.inverse_gram;
  Entries(inverse_gram.diagonal, count) = basis.inverse_gram.diagonal();
  Entries(inverse_gram.products, count) = basis.coef;
  inverse_gram.rss -= shift;
  decorrelate_terms(space.rules);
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
  GramSystem& side = inverse_gram;
  const auto row_of = [&](int at) { return side.matrix + Index{at} * stride; };
  for (auto pivot = positions.begin(); pivot != positions.end(); ++pivot) {
    const double* source = row_of(*pivot);
    for (auto later = pivot + 1; later != positions.end(); ++later) {
      double* target = row_of(*later);
      const double times = target[*pivot] / source[*pivot];
      for (int j = 0; j < count; j += kStep)
        store(target + j, less_product(load(target + j), load(source + j), times));
      side.products[*later] -= times * side.products[*pivot];
      for (double* dual : duals) dual[*pivot] += times * dual[*later];
    }
  }
  for (const int at : positions) {
    double* own = row_of(at);
    side.diagonal[at] = own[at] * (1 + shift);
    for (const int other : positions) own[other] = 0;
    own[at] = side.diagonal[at];
    for (int i = 0; i < count; ++i) row_of(i)[at] = own[i];
  }
}

void Node::copy_vectors(const Node& from) {
  static_cast<NodeState&>(*this) = from;
  gram.rss = from.gram.rss, inverse_gram.rss = from.inverse_gram.rss;
  lay_out();
  for (int j = 0; j < stride; j += kStep) {
    for (int v = 0; v < kVectors; ++v)
      store(&storage_[v * stride + j], load(&from.storage_[v * from.stride + j]));
  }
}

void Node::copy(const Node& from) {
  copy_vectors(from);
  for (int i = 0; i < count; ++i) {
    std::copy_n(from.row(from.gram, i), stride, gram.matrix + Index{i} * stride);
    if (has_inverse)
      std::copy_n(from.row(from.inverse_gram, i), stride, inverse_gram.matrix + Index{i} * stride);
  }
}

void Node::fix(const Node& from, int at) {
  if (this != &from) copy_vectors(from);
  size += column_sizes[at] > 0;
  if (!has_inverse) {
    coupling_valid = false;
  } else if (coupling_valid) {
    const double *h = from.row(from.inverse_gram, at), weight = weights[at];
    for (int j = 0; j < count; j += kStep) {
      store(coupling + j, load(coupling + j) - max(0.0, load(weights + j) * load(h + j) * weight));
    }
  }
  imprecise |= !(gram.diagonal[at] > least_pivot);
  remove(from, at, imprecise ? nullptr : &Node::gram, has_inverse ? &Node::inverse_gram : nullptr, -1);
  imprecise |= !(gram.rss > kLeastPivotShifts * shift);
}

void Node::drop(int at) {
  coupling_valid &= !has_inverse;
  remove(*this, at, has_inverse && !imprecise ? &Node::inverse_gram : nullptr, &Node::gram, 1);
}

void Node::remove(const Node& from, int at, GramSystem Node::* eliminated, GramSystem Node::* omitted,
                  double sign) {
  free_size -= column_sizes[at] > 0;
  const int last = count - 1;
  double inverse = 0;
  if (eliminated) {
    GramSystem& side = this->*eliminated;
    const double* source = from.row(from.*eliminated, at);
    inverse = 1 / side.diagonal[at];
    const double times = side.products[at] * inverse;
    side.rss += sign * times * side.products[at];
    for (int j = 0; j < count; j += kStep) {
      const Doubles entry = load(source + j) * load(column_mask + j);
      store(pivot_ + j, entry);
      store(side.products + j, less_product(load(side.products + j), entry, times));
      store(side.diagonal + j, less_product(load(side.diagonal + j), entry, entry * inverse));
    }
  }
  for (int v = 0; v < kVectors; ++v) {
    double* vector = &storage_[v * stride];
    vector[at] = vector[last], vector[last] = v < 2;
  }
  count = last;

  if (omitted && this == &from) {
    omit_in_place((this->*omitted).matrix, stride, last, at);
  } else if (omitted) {
    shrink<false>((from.*omitted).matrix, from.stride, (this->*omitted).matrix, stride, last, at, nullptr, 0);
  }
  if (eliminated) {
    shrink<true>((from.*eliminated).matrix, from.stride, (this->*eliminated).matrix, stride, last, at, pivot_,
                 inverse);
  }
}

}  // namespace leapfit::search

#include "search/node.hpp"

#include <algorithm>

namespace leapfit::search {
namespace {

constexpr int kStep = Doubles::kCount;
constexpr int kVectors = 12;  // with an entry per column; the first two are the diagonals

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
  const Index needed = kVectors * stride + (1 + two_sided) * area + Floats::kCount;  // reads may run over
  if (length(storage_) < needed) storage_.resize(needed);
  double* next = storage_.data();
  for (double** vector : {&below.diagonal, &above.diagonal, &below.products, &above.products, &live, &counted,
                          &weights, &coupling, &duals[0], &duals[1], &ids_, &pivot_}) {
    *vector = next, next += stride;
  }
  below.matrix = next, above.matrix = next + area;
}

void Node::start(const Candidates& candidates, const Indices& columns, bool with_drop_side) {
  static_cast<NodeState&>(*this) = {};
  count = static_cast<int>(columns.size()), two_sided = with_drop_side;
  storage_.clear();
  lay_out();
  std::fill_n(storage_.data(), 2 * stride, 1.0);
  for (int i = 0; i < count; ++i) {
    ids_[i] = static_cast<double>(columns[i]), live[i] = 1;
    counted[i] = candidates.sized_by_columns() || candidates.leads(columns[i]);
    spare += counted[i] > 0;
  }
}

void Node::adopt(const Node& from) {
  static_cast<NodeState&>(*this) = from;
  below.rss = from.below.rss, above.rss = from.above.rss;
  lay_out();
  for (int j = 0; j < stride; j += kStep) {
    for (int v = 0; v < kVectors; ++v)
      store(&storage_[v * stride + j], load(&from.storage_[v * from.stride + j]));
  }
}

void Node::copy(const Node& from) {
  adopt(from);
  for (int i = 0; i < count; ++i) {
    std::copy_n(from.row(from.below, i), stride, below.matrix + Index{i} * stride);
    if (two_sided) std::copy_n(from.row(from.above, i), stride, above.matrix + Index{i} * stride);
  }
}

void Node::fix(const Node& from, int at) {
  if (this != &from) adopt(from);
  size += counted[at] > 0;
  if (!two_sided) {
    coupling_valid = false;
  } else if (coupling_valid) {
    const double *h = from.row(from.above, at), weight = weights[at];
    for (int j = 0; j < count; j += kStep) {
      store(coupling + j, load(coupling + j) - max(0.0, load(weights + j) * load(h + j) * weight));
    }
  }
  const double least = 1e3 * shift;
  imprecise |= !(below.diagonal[at] > least);
  remove(from, at, imprecise ? nullptr : &Node::below, two_sided ? &Node::above : nullptr, -1);
  imprecise |= !(below.rss > least);
}

void Node::drop(int at) {
  coupling_valid &= !two_sided;
  remove(*this, at, two_sided && !imprecise ? &Node::above : nullptr, &Node::below, 1);
}

void Node::remove(const Node& from, int at, Side Node::* eliminated, Side Node::* omitted, double sign) {
  spare -= counted[at] > 0;
  const int last = count - 1;
  double inverse = 0;
  if (eliminated) {
    Side& side = this->*eliminated;
    const double* source = from.row(from.*eliminated, at);
    inverse = 1 / side.diagonal[at];
    const double times = side.products[at] * inverse;
    side.rss += sign * times * side.products[at];
    for (int j = 0; j < count; j += kStep) {
      const Doubles entry = load(source + j) * load(live + j);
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

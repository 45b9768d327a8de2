#include "search/enumeration.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

constexpr int kStripWidth = Floats::kCount;
// Triples are tested for this many last columns at once, which share each load.
constexpr int kLastColumns = kStripWidth >= 8 ? 4 : 2;

// A pair that is listed must allow for the vector test having rounded differently.
constexpr double kPairMargin = 8 * kEpsilon;

constexpr double kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
static_assert(kLanes <= std::size(kLaneNumbers));

// Triples are tested in single precision, on K scaled to a unit diagonal. Enlarging its other entries by this
// share lowers every eigenvalue by more than rounding can raise it.
constexpr double kSingleMargin = 2e-6;

// With this on the diagonal, a "triple" that repeats a column is ruled out, so the loops need no masks.
constexpr float kAlmostOne = 1 - 0x1p-21f;

}  // namespace

Enumerator::Branch Enumerator::screen(const Node& node, int added, double needed) {
  assert(added >= 1 && can_add(node, added));
  diagonal_.resize(padded<float>(node.count));
  survivors_.clear();
  if (!(needed > 0)) return best_single_column(node);  // every set gains enough
  if (!fill_diagonal(node, needed)) return list_single_columns(node, added);
  if (added == 3) return screen_triples(node, needed);
  if (added == 2) return screen_pairs(node, needed);
  if (node.free_size < node.count) return screen_wide_terms(node, needed);
  return std::nullopt;
}

bool Enumerator::has_too_many_survivors() const { return length(survivors_) > tuning::kMostSurvivors; }

int Enumerator::best_single_column(const Node& node) {
  double* const gains = diagonal_.data();
  for (int j = 0; j < node.count; ++j) gains[j] = std::pow(node.gram.products[j], 2) / node.gram.diagonal[j];
  return static_cast<int>(std::max_element(gains, gains + node.count) - gains);
}

// Returns whether the diagonal of K is safely positive, so that no column gains enough alone.
//
// This also keeps NaN from the tests of signs below. Elimination subtracts the square of each entry of the
// pivot's row from the diagonal, so a NaN or an infinity anywhere in G or c shows here.
bool Enumerator::fill_diagonal(const Node& node, double needed) {
  Doubles failed = 0.0;
  for (int j = 0; j < node.count; j += kLanes) {
    const Doubles c = load(node.gram.products + j);
    const Doubles k = less_product(load(node.gram.diagonal + j), c, c * (1 / needed));
    store(&diagonal_[j], k);
    failed |= less_or_nan(k, node.shift);
  }
  return !any(failed);
}

// Some column may gain enough alone, and then so may every larger set that holds it.
Enumerator::Branch Enumerator::list_single_columns(const Node& node, int added) {
  const double* const diagonal = diagonal_.data();
  if (added == 1 && node.free_size == node.count) {
    for (int i = 0; i < node.count && !has_too_many_survivors(); ++i) {
      if (!(diagonal[i] > node.shift)) survivors_.push_back({i});
    }
    if (!has_too_many_survivors()) return std::nullopt;
  }
  return static_cast<int>(std::min_element(diagonal, diagonal + node.count) - diagonal);
}

Enumerator::Branch Enumerator::screen_wide_terms(const Node& node, double needed) const {
  Matrix block;
  for (const std::vector<int>& positions : node.wide_terms(space_.rules)) {
    block = Matrix::NullaryExpr(length(positions), length(positions), [&](Index a, Index b) {
      const int i = positions[a];
      const int j = positions[b];
      return node.row(node.gram, i)[j] - node.gram.products[i] * node.gram.products[j] / needed;
    });
    if (Eigen::LLT<Eigen::Ref<Matrix>>(block).info() != Eigen::Success) return positions[0];
  }
  return std::nullopt;
}

// Whether the determinant is negative for some pair of column `last` with an earlier one.
EIGEN_ALWAYS_INLINE bool Enumerator::pair_may_survive(const Node& node, double needed, int last) const {
  const double* c = node.gram.products;
  const double* g = node.row(node.gram, last);
  const double times = c[last] / needed;
  const auto determinants = [&](int j) {
    const Doubles k = less_product(load(g + j), load(c + j), times);
    return less_product(load(&diagonal_[j]) * diagonal_[last], k, k);
  };
  const int tail = (last - 1) / kLanes * kLanes;  // where the last vector starts, which may be partly used
  Doubles signs = determinants(tail) & (load(kLaneNumbers) < static_cast<double>(last - tail));
  for (int j = 0; j < tail; j += kLanes) signs |= determinants(j);
  return any_sign_bit(signs);
}

Enumerator::Branch Enumerator::screen_pairs(const Node& node, double needed) {
  const double* c = node.gram.products;
  for (int i = 1; i < node.count; ++i) {
    if (!pair_may_survive(node, needed, i)) continue;
    const double* g = node.row(node.gram, i);
    const double times = c[i] / needed;
    for (int j = 0; j < i; ++j) {
      const bool ruled_out =
          diagonal_[i] * diagonal_[j] > std::pow(g[j] - times * c[j], 2) * (1 + kPairMargin);
      if (ruled_out) continue;
      survivors_.push_back({i, j});
      if (has_too_many_survivors()) return i;
    }
  }
  return std::nullopt;
}

inline float* Enumerator::strip_of(int column) {
  return strips_.data() + Index{column / kStripWidth} * strip_rows_ * kStripWidth;
}

void Enumerator::fill_strips(const Node& node, double needed) {
  const int m = node.count;
  const int width = padded<float>(m);
  scale_.assign(width, 0);
  scaled_products_.assign(width, 0);
  for (int j = 0; j < m; j += kLanes) {
    const Doubles scale = load(node.column_mask + j) * (1 + kSingleMargin / 2) / sqrt(load(&diagonal_[j]));
    store(&scale_[j], scale);
    store(&scaled_products_[j], scale * load(node.gram.products + j) * (1 / std::sqrt(needed)));
  }

  using DoubleRow = Eigen::Array<double, kStripWidth, 1>;
  using FloatRow = Eigen::Array<float, kStripWidth, 1>;
  strip_rows_ = round_up(m, kLastColumns);
  if (length(strips_) < Index{width} * strip_rows_) strips_.resize(Index{width} * strip_rows_);
  for (int first = 0; first < m; first += kStripWidth) {
    const DoubleRow scale = DoubleRow::Map(&scale_[first]);
    const DoubleRow c = DoubleRow::Map(&scaled_products_[first]);
    float* out = strip_of(first);
    for (int i = 0; i < m; ++i) {
      const auto g = DoubleRow::Map(node.row(node.gram, i) + first);
      FloatRow::Map(out + i * kStripWidth) = (g * scale * scale_[i] - c * scaled_products_[i]).cast<float>();
    }
    for (int i = m; i < strip_rows_; ++i) store(out + i * kStripWidth, Floats(0.0f));
    for (int i = first; i < std::min(first + kStripWidth, m); ++i)
      out[i * kStripWidth + i - first] = kAlmostOne;
  }
}

// Whether a determinant is negative for some pair or triple that ends in one of the kLastColumns columns from
// `first_last` on. For columns e > i > k, with k along the vector, that of the triple is
//
//     (1 - K_ik^2) (1 - K_ek^2) - (K_ei - K_ik K_ek)^2.
//
// It can overflow to NaN only if an entry exceeds 1, and then the determinant of that pair is negative.
inline bool Enumerator::triple_may_survive(int first_last) {
  const int end = first_last + kLastColumns;
  const float* columns_e = strip_of(first_last) + first_last % kStripWidth;
  Floats signs[kLastColumns];
  std::fill_n(signs, kLastColumns, 0.0f);
  for (int first = 0; first < end; first += kStripWidth) {
    const float* columns_k = strip_of(first);
    Floats ek[kLastColumns];
    Floats pair_ek[kLastColumns];
    for (int e = 0; e < kLastColumns; ++e) {
      ek[e] = load(columns_k + (first_last + e) * kStripWidth);
      pair_ek[e] = less_product(1.0f, ek[e], ek[e]);
      signs[e] |= pair_ek[e];
    }
    for (int i = first + 1; i < end - 1; ++i) {
      const Floats ik = load(columns_k + i * kStripWidth);
      const Floats pair_ik = less_product(1.0f, ik, ik);
      for (int e = 0; e < kLastColumns; ++e) {
        const Floats partial_ei = less_product(columns_e[i * kStripWidth + e], ik, ek[e]);
        signs[e] |= less_product(pair_ik * pair_ek[e], partial_ei, partial_ei);
      }
    }
  }
  for (int e = 1; e < kLastColumns; ++e) signs[0] |= signs[e];
  return any_sign_bit(signs[0]);
}

Enumerator::Branch Enumerator::screen_triples(const Node& node, double needed) {
  const int m = node.count;
  fill_strips(node, needed);
  for (int first_last = 0; first_last < m; first_last += kLastColumns) {
    if (first_last > tuning::kLongEnumerationColumns && stop_.requested()) return first_last;
    if (!triple_may_survive(first_last)) continue;
    // A pair that survives does so with every third column, so it is the one to branch on.
    for (int last = 1; last < m; ++last) {
      if (pair_may_survive(node, needed, last)) return last;
    }
    for (int last = first_last; last < std::min(first_last + kLastColumns, m); ++last) {
      list_triples(node, needed, last);
      if (has_too_many_survivors()) return last;
    }
  }
  return std::nullopt;
}

// The same test in double precision, for the triples that end in one column. It eliminates that column from K
// and tests the pairs of what remains.
void Enumerator::list_triples(const Node& node, double needed, int last) {
  const double* c = node.gram.products;
  const double inverse = 1 / diagonal_[last];
  const auto entry = [&](int i, int j) { return node.row(node.gram, i)[j] - c[i] / needed * c[j]; };
  Vector pivot_row(last);
  Vector remaining(last);  // the diagonal after the elimination
  for (int i = 0; i < last; ++i) {
    pivot_row[i] = entry(last, i);
    remaining[i] = diagonal_[i] - pivot_row[i] * pivot_row[i] * inverse;
    for (int k = 0; k < i; ++k) {
      const double off_diagonal = entry(i, k) - pivot_row[i] * inverse * pivot_row[k];
      const bool ruled_out = remaining[i] > 0 && remaining[i] * remaining[k] > off_diagonal * off_diagonal;
      if (ruled_out) continue;
      survivors_.push_back({last, i, k});
      if (has_too_many_survivors()) return;
    }
  }
}

}  // namespace leapfit::search

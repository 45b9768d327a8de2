#include "search/enumeration.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace leapfit::search {
namespace {

constexpr int kStep = Doubles::kCount, kStrip = Floats::kCount;

// Triples are tested in single precision, on K scaled to a unit diagonal. Enlarging its other entries by this
// share lowers every eigenvalue by more than rounding can raise it.
constexpr double kSingleMargin = 2e-6;

// With this on the diagonal, a "triple" that repeats a column passes, so the loops need no masks.
constexpr float kAlmostOne = 1 - 0x1p-21f;

}  // namespace

int Enumerator::screen(const Node& node, int added, double needed) {
  const int m = node.count;
  diagonal_.resize(padded<float>(m)), survivors_.clear();
  if (!(needed > 0)) {
    for (int j = 0; j < m; ++j) diagonal_[j] = std::pow(node.gram.products[j], 2) / node.gram.diagonal[j];
    return static_cast<int>(std::max_element(diagonal_.data(), diagonal_.data() + m) - diagonal_.data());
  }
  Doubles signs = 0.0;
  for (int j = 0; j < m; j += kStep) {
    const Doubles c = load(node.gram.products + j);
    const Doubles k = less_product(load(node.gram.diagonal + j), c, c * (1 / needed));
    store(&diagonal_[j], k);
    signs |= k - node.shift;
  }
  if (any_sign_bit(signs)) {
    bool listed = added == 1 && node.free_size == m;
    for (int i = 0; listed && i < m; ++i) listed = diagonal_[i] > node.shift || add_survivor(i);
    return listed ? kNone
                  : static_cast<int>(std::min_element(diagonal_.data(), diagonal_.data() + m) -
                                     diagonal_.data());
  }
  if (added == 1) return node.free_size == m ? kNone : screen_term(node, needed);
  return added == 2 ? screen_pair(node, needed, true) : screen_triple(node, needed);
}

// Returns whether there was room for one more.
bool Enumerator::add_survivor(int first, int second, int third) {
  survivors_.push_back({first, second, third});
  return survivors_.size() <= 4;
}

int Enumerator::screen_term(const Node& node, double needed) {
  Matrix block;
  for (const std::vector<int>& positions : node.wide_terms(space_.rules)) {
    block = Matrix::NullaryExpr(length(positions), length(positions), [&](Index a, Index b) {
      const int i = positions[a];
      const int j = positions[b];
      return node.row(node.gram, i)[j] - node.gram.products[i] * node.gram.products[j] / needed;
    });
    if (Eigen::LLT<Eigen::Ref<Matrix>>(block).info() != Eigen::Success) return positions[0];
  }
  return kNone;
}

int Enumerator::screen_pair(const Node& node, double needed, bool listing) {
  const double* c = node.gram.products;
  alignas(64) double places[kStep];
  for (int lane = 0; lane < kStep; ++lane) places[lane] = lane;
  for (int i = 1; i < node.count; ++i) {
    const double *g = node.row(node.gram, i), times = c[i] / needed;
    const auto determinants = [&](int j) {
      const Doubles k = less_product(load(g + j), load(c + j), times);
      return less_product(load(&diagonal_[j]) * diagonal_[i], k, k);
    };
    const int whole = (i - 1) / kStep * kStep;
    Doubles signs = determinants(whole) & (load(places) < static_cast<double>(i - whole));
    for (int j = 0; j < whole; j += kStep) signs |= determinants(j);
    if (!any_sign_bit(signs)) continue;
    if (!listing) return i;
    for (int j = 0; j < i; ++j) {
      const bool passes = diagonal_[i] * diagonal_[j] > std::pow(g[j] - times * c[j], 2) * (1 + 8 * kEpsilon);
      if (!passes && !add_survivor(i, j)) return i;
    }
  }
  return kNone;
}

int Enumerator::screen_triple(const Node& node, double needed) {
  const int m = node.count, width = padded<float>(m);
  constexpr int kAtOnce = kStrip >= 8 ? 4 : 2;  // last columns of the triple that share each load
  const int height = simd::round_up(m, kAtOnce);
  scale_.assign(width, 0), scaled_products_.assign(width, 0);
  for (int j = 0; j < m; j += kStep) {
    const Doubles scale = load(node.column_mask + j) * (1 + kSingleMargin / 2) / sqrt(load(&diagonal_[j]));
    store(&scale_[j], scale);
    store(&scaled_products_[j], scale * load(node.gram.products + j) * (1 / std::sqrt(needed)));
  }

  // K is stored in strips of one vector's width, row after row.
  if (length(strips_) < Index{width} * height) strips_.resize(Index{width} * height);
  const auto strip = [&](int column) { return strips_.data() + Index{column / kStrip} * height * kStrip; };
  for (int first = 0; first < m; first += kStrip) {
    using Wide = Eigen::Array<double, kStrip, 1>;
    const Wide scale = Eigen::Map<const Wide>(&scale_[first]),
               c = Eigen::Map<const Wide>(&scaled_products_[first]);
    float* out = strip(first);
    for (int i = 0; i < m; ++i) {
      const Eigen::Map<const Wide> g(node.row(node.gram, i) + first);
      Eigen::Map<Eigen::Array<float, kStrip, 1>>(out + i * kStrip) =
          (g * scale * scale_[i] - c * scaled_products_[i]).cast<float>();
    }
    for (int i = m; i < height; ++i) store(out + i * kStrip, Floats(0.0f));
    for (int i = first; i < std::min(first + kStrip, m); ++i) out[i * kStrip + i - first] = kAlmostOne;
  }

  // For columns e > i > k, with k along the vector, the determinant is (1 - Kik^2)(1 - Kek^2) - (Kei - Kik
  // Kek)^2.
  for (int top = 0; top < m; top += kAtOnce) {
    if (top > 256 && stop_.requested()) return top;
    const float* with_e = strip(top) + top % kStrip;
    Floats signs[kAtOnce];
    std::fill_n(signs, kAtOnce, 0.0f);
    for (int first = 0; first < top + kAtOnce; first += kStrip) {
      const float* with_k = strip(first);
      Floats ek[kAtOnce], room[kAtOnce];
      for (int e = 0; e < kAtOnce; ++e) {
        ek[e] = load(with_k + (top + e) * kStrip);
        signs[e] |= room[e] = less_product(1.0f, ek[e], ek[e]);
      }
      for (int i = first + 1; i < top + kAtOnce - 1; ++i) {
        const Floats ik = load(with_k + i * kStrip), pair = less_product(1.0f, ik, ik);
        for (int e = 0; e < kAtOnce; ++e) {
          const Floats rest = less_product(with_e[i * kStrip + e], ik, ek[e]);
          signs[e] |= less_product(pair * room[e], rest, rest);
        }
      }
    }
    Floats all = signs[0];
    for (int e = 1; e < kAtOnce; ++e) all |= signs[e];
    if (!any_sign_bit(all)) continue;
    // If a pair is the cause, every third column would be blamed in turn.
    if (const int at = screen_pair(node, needed, false); at != kNone) return at;
    for (int e = top; e < std::min(top + kAtOnce, m); ++e) {
      if (list_triples(node, needed, e) != kNone) return e;
    }
  }
  return kNone;
}

// The same test in double precision, for the triples that end in one column.
int Enumerator::list_triples(const Node& node, double needed, int last) {
  const double *c = node.gram.products, inverse = 1 / diagonal_[last];
  const auto entry = [&](int i, int j) { return node.row(node.gram, i)[j] - c[i] / needed * c[j]; };
  Vector pivot(last), rest(last);
  for (int i = 0; i < last; ++i) {
    pivot[i] = entry(last, i), rest[i] = diagonal_[i] - pivot[i] * pivot[i] * inverse;
    for (int k = 0; k < i; ++k) {
      const bool passes =
          rest[i] > 0 && rest[i] * rest[k] > std::pow(entry(i, k) - pivot[i] * inverse * pivot[k], 2);
      if (!passes && !add_survivor(last, i, k)) return last;
    }
  }
  return kNone;
}

}  // namespace leapfit::search

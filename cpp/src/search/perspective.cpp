#include "search/perspective.hpp"

#include <algorithm>
#include <random>

namespace leapfit::search {
namespace {

constexpr int kStep = Doubles::kCount, kStrip = Floats::kCount;

// These trade the cost of a bound against its strength, and cannot affect an answer.
constexpr int kMostSteps = 6, kSweeps = 10, kFirstSweeps = 30;
constexpr double kDamping = 0.6;
constexpr double kPatience = 8;  // stop if this many more steps like the last would not reach the limit
constexpr float kLeastImportance = 0.04f;  // of a decided column, which may be undecided further down

}  // namespace

Perspective::Perspective(Index columns, GroupAggregator& aggregator)
    : aggregator_(aggregator), directions_(columns * kRank) {
  std::minstd_rand random;
  for (float& entry : directions_) entry = static_cast<float>(random() % 1024) / 512 - 1;
}

// Peaceman-Rachford splitting of the relaxed problem, whose quadratic half is solved by H itself. The other
// half gives column i the share clamp(|v_i| / level - 1) of a place in the model, at the level where the
// shares add up to the number kept. One Newton step a turn tracks that level.
void Perspective::price(Node& node, int end, double limit, Prices& prices) {
  const int m = node.count, kept = (end ? node.hi : node.lo) - node.size;
  double *const u = node.duals[end], *const squares = prices.values(), *const b = coefficients_[end];
  const int most_steps = node.levels[end] > 0 ? kMostSteps : 2 * kMostSteps;
  double level = node.levels[end], base = 0, before = -kInfinity;
  for (int step = 0;; ++step) {
    combine_rows(node.inverse_gram.matrix, node.stride, m, m, [&](int i) { return u[i]; }, b);
    Doubles paid = 0.0;
    for (int j = 0; j < m; j += kStep) {
      const Doubles dual = load(u + j), moved = load(b + j) * load(node.column_mask + j), g = dual - moved;
      const Doubles beta = load(node.inverse_gram.products + j), slope = beta + g,
                    reflected = slope + slope - dual;
      paid = add_product(paid, dual, add_product(g, dual, 1e-12));  // the addition outweighs rounding
      store(b + j, beta - moved), store(squares + j, slope * slope);
      store(reflected_ + j, reflected), store(sizes_ + j, abs(reflected));
    }
    base = node.inverse_gram.rss - sum(paid);
    if (aggregator_.needed()) {
      Eigen::Map<Eigen::ArrayXd> sizes(sizes_, m);
      sizes *= sizes, aggregator_(node, sizes_), sizes = sizes.sqrt();
      aggregator_(node, squares);
    }
    if (!(level > 1e-30 && level < 1e30)) level = Eigen::Map<Vector>(sizes_, m).mean() + 1e-20;

    double floor = 0;  // this one needs no sorting, and the sorted one is at least as high
    for (int tries = 0; tries < 10; ++tries) {
      const double inverse = 1 / level;
      Doubles total = 0.0, slope = 0.0, capped = 0.0;
      for (int j = 0; j < m; j += kStep) {
        const Doubles ratio = load(sizes_ + j) * inverse, share = clamp_to_unit(ratio - 1.0),
                      counted = load(node.column_sizes + j);
        store(shares_[end] + j, share);
        total = add_product(total, share, counted);
        slope += (ratio * counted) & (abs(ratio - 1.5) < 0.5);
        capped = add_product(capped, min(load(squares + j), level * level), counted);
        const Doubles factor = (1.0 - share) / (1.0 + share);
        store(next_ + j, add_product(load(u + j) * (1 - kDamping), load(reflected_ + j) * kDamping, factor));
      }
      floor = base + sum(capped) - kept * level * level;
      const double change = (sum(total) - kept) / (sum(slope) + 0.5);
      level /= 1 - std::clamp(change, -0.5, 0.33);
      if (std::abs(change) < 0.35) break;
    }
    if (floor > limit || step + 1 >= most_steps || floor + kPatience * std::abs(floor - before) < limit)
      break;
    before = floor;
    for (int j = 0; j < m; j += kStep) store(u + j, load(next_ + j));
  }
  node.levels[end] = level;
  prices.sort(node, base);
}

// The least diagonal D above H, weighted by importance, is a semidefinite program whose dual asks for vectors
// v_i of given lengths that maximize the sum of H_ij v_i'v_j. A power iteration on vectors of low rank finds
// them (Burer and Monteiro, 2003), and then D_i v_i = sum_j H_ij v_j.
void Perspective::find_diagonal(const Node& node, int width, int sweeps) {
  const int m = node.count;
  vectors_.assign(3 * kRank * width, 0);
  float *now = vectors_.data(), *before = now + kRank * width, *const pulled = before + kRank * width;
  for (int i = 0; i < m; ++i) {
    const float root = std::sqrt(importance_[i]);
    for (int r = 0; r < kRank; ++r) now[r * width + i] = directions_[node.column(i) * kRank + r] * root;
  }
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for_each_strip<float, kStrip >= 16 ? 3 : 1>(m, [&](int first, auto vectors) {
      Floats sums[kRank][vectors];
      for (auto& row : sums) std::fill_n(row, int{vectors}, 0.0f);
      for (int i = 0; i < m; ++i) {
        for (int v = 0; v < vectors; ++v) {
          const Floats h = load(&single_[i * width + first + v * kStrip]);
          for (int r = 0; r < kRank; ++r) sums[r][v] = add_product(sums[r][v], h, now[r * width + i]);
        }
      }
      for (int r = 0; r < kRank; ++r) {
        for (int v = 0; v < vectors; ++v) store(pulled + r * width + first + v * kStrip, sums[r][v]);
      }
    });
    for (int j = 0; j < m; j += kStrip) {
      Floats pull = 1e-30f, own = 1e-30f, next[kRank], square = 1e-30f;
      for (int r = 0, at = j; r < kRank; ++r, at += width) {
        pull = add_product(pull, load(pulled + at), load(pulled + at));
        own = add_product(own, load(now + at), load(now + at));
      }
      const Floats diagonal = sqrt(pull / own);
      store(diagonal_ + j, diagonal);
      for (int r = 0, at = j; r < kRank; ++r, at += width) {  // a shift and momentum speed it up
        const Floats back = load(now + at) * 0.4f + load(before + at) * 0.2f;
        next[r] = less_product(load(pulled + at), diagonal, back);
        square = add_product(square, next[r], next[r]);
      }
      const Floats wanted = sqrt(own * load(importance_ + j) / diagonal);  // halfway, or lengths oscillate
      const Floats scale = sqrt(wanted / square);
      for (int r = 0; r < kRank; ++r) store(before + r * width + j, next[r] * scale);
    }
    std::swap(now, before);
  }
  for (int i = 0; i < m; ++i) {
    const float inverse = std::sqrt(diagonal_[i] / importance_[i]);
    for (int r = 0; r < kRank; ++r) directions_[node.column(i) * kRank + r] = now[r * width + i] * inverse;
  }
}

// Whether diag(diagonal_) - H has a Cholesky factorization, from the last column to the first.
bool Perspective::dominates(int count, int width) {
  alignas(64) float inverse_pivots[kMost];
  for (int e = count - 1; e >= 0; --e) {
    float *const row = &factor_[e * width], *const later = row + width;
    const auto multiple = [&](int i) { return later[i * width + e] * inverse_pivots[e + 1 + i]; };
    combine_rows(later, width, count - 1 - e, e + 1, multiple, row);
    for (int j = 0; j <= e; j += kStrip) store(row + j, load(row + j) + load(&single_[e * width + j]));
    const float pivot = diagonal_[e] - row[e];
    if (!(pivot > 1e-4f * diagonal_[e])) return false;
    inverse_pivots[e] = 1 / pivot;
  }
  return true;
}

void Perspective::choose_scale(Node& node) {
  const int m = node.count, width = padded<float>(m);
  const bool fresh = !node.perspective;
  const auto rescale = [&](const double* by) {
    for (int i = 0; i < m; ++i) {
      double* h = node.inverse_gram.matrix + Index{i} * node.stride;
      for (int j = 0; j < m; j += kStep) store(h + j, load(h + j) * (load(by + j) * by[i]));
    }
    for (int j = 0; j < m; j += kStep) {
      const Doubles live = load(node.column_mask + j), scale = load(by + j) + (1.0 - live);
      store(node.inverse_gram.products + j, load(node.inverse_gram.products + j) * scale);
      store(node.inverse_gram.diagonal + j, load(node.inverse_gram.diagonal + j) * (scale * scale));
      for (double* vector : {node.weights, node.duals[0], node.duals[1]})
        store(vector + j, load(vector + j) / scale);
    }
  };
  if (fresh) {
    for (int j = 0; j < m; j += kStep)
      store(sizes_ + j, load(node.column_mask + j) / sqrt(load(node.inverse_gram.diagonal + j)));
    rescale(sizes_);
    for (double* dual : node.duals) std::fill_n(dual, m, 0.0);
    node.levels[0] = node.levels[1] = 0;
  }

  single_.resize(Index{m} * width), factor_.resize(Index{m + 1} * width);
  for (int i = 0; i < m; ++i) {
    const double* h = node.row(node.inverse_gram, i);
    float* out = &single_[i * width];
    for (int j = 0; j < width; ++j) out[j] = j < m ? static_cast<float>(h[j]) : 0;
  }
  const double *low = shares_[0], *high = shares_[prices_both_ends(node)];
  for (int i = 0; i < m; ++i) {
    importance_[i] = kLeastImportance +
                     static_cast<float>(fresh ? 0 : (low[i] * (1 - low[i]) + high[i] * (1 - high[i])) / 2);
  }
  std::fill(importance_ + m, importance_ + width, 0.0f);
  find_diagonal(node, width, fresh ? kFirstSweeps : kSweeps);

  for (int i = 0; i < m; ++i) diagonal_[i] = std::max(diagonal_[i], single_[i * width + i]);
  bool proved = false;
  for (float growth = 0.02f; !proved && growth < 1e3f; growth *= 1.5f) {
    for (int i = 0; i < m; ++i) diagonal_[i] *= 1 + growth;
    proved = dominates(m, width);
  }
  // Only a NaN gets here unproved. By Cauchy-Schwarz, m times the diagonal is above any positive matrix.
  for (int i = 0; i < m && !proved; ++i) diagonal_[i] = static_cast<float>(m * node.inverse_gram.diagonal[i]);
  // The last thousandth is for single precision.
  for (int i = 0; i < m; ++i) sizes_[i] = 1 / std::sqrt(diagonal_[i] * 1.001);
  std::fill(sizes_ + m, sizes_ + padded<double>(m), 0.0);
  rescale(sizes_);
  node.perspective = true, node.count_at_scaling = m;
}

}  // namespace leapfit::search

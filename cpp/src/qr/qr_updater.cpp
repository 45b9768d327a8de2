#include "qr/qr_updater.hpp"

#include <cassert>
#include <cmath>

namespace leapfit {
namespace {

using namespace simd;
using Panel = QrUpdater::Panel;

// Columns updated at once: kWidth * kTargets accumulators and their operands must fit in the registers.
constexpr int kTargets = kLanes >= 8 || EIGEN_ARCH_ARM64 ? 6 : 3;

// What is left of a dependent column is rounding noise, and reflecting it makes later columns smaller still.
// Stopping here keeps denormals out. Columns have moderate lengths, so nothing that counts is lost.
constexpr double kNegligibleSquare = 1e-250;

// For one column: the multiple of each of a panel's vectors that its reflectors add.
using Multiples = double[Panel::kWidth];

// A column-major matrix, in which [j][i] is row i of column j.
struct Columns {
  double* data;
  Index stride;
  double* operator[](Index j) const { return data + j * stride; }
  Columns from(Index j, Index row = 0) const { return {data + j * stride + row, stride}; }
};

// Makes reflectors K to Width - 1 of a panel, whose columns are b in the block and r in the triangle. One
// pass over the rows applies reflector K - 1, given its `multiples`, and takes the products that reflector K
// needs.
template <int Width, int K = 0>
void make_panel(Columns b, Index rows, Columns r, Panel& panel, const double* multiples = nullptr) {
  Doubles times[Width];
  Doubles products[Width];
  for (int c = 0; c < Width; ++c) {
    times[c] = K > 0 && c >= K ? multiples[c] : 0;
    products[c] = 0.0;
  }
  for (Index i = 0; i < rows; i += kLanes) {
    Doubles x[Width];
    for (int c = 0; c < Width; ++c) x[c] = load(b[c] + i);
    if constexpr (K > 0) {
      for (int c = K; c < Width; ++c) {
        x[c] = add_product(x[c], x[K - 1], times[c]);
        store(b[c] + i, x[c]);
      }
    }
    for (int c = 0; c < Width; ++c) products[c] = add_product(products[c], x[K], x[c]);
  }

  const double square = sum(products[K]);
  const double diagonal = r[K][K];
  double head = 0;
  double tau = 0;
  if (!(square < kNegligibleSquare)) {  // a NaN must get through, to be reported
    r[K][K] = -std::copysign(std::sqrt(diagonal * diagonal + square), diagonal);
    head = diagonal - r[K][K];
    tau = -1 / (r[K][K] * head);
  }
  panel.head[K] = head;
  panel.tau[K] = tau;
  for (int c = 0; c < K; ++c) panel.overlap[K][c] = sum(products[c]);

  if constexpr (K + 1 < Width) {
    double next[Width] = {};
    for (int c = K + 1; c < Width; ++c) {
      next[c] = -tau * (sum(products[c]) + head * r[c][K]);
      r[c][K] += head * next[c];
    }
    make_panel<Width, K + 1>(b, rows, r, panel, next);
  }
}

// The first half of applying a panel with vectors v to Count columns: finds their multiples, and updates
// their part in the triangle. The columns are b in the block, and r from the panel's first row on.
template <int Width, int Count>
void find_multiples(const Panel& panel, Columns v, Columns b, Index rows, Columns r, Multiples* multiples) {
  Doubles products[Count][Width];
  for (auto& column : products) std::fill_n(column, Width, Doubles(0.0));
  for (Index i = 0; i < rows; i += kLanes) {
    Doubles x[Count];
    for (int c = 0; c < Count; ++c) x[c] = load(b[c] + i);
    for (int k = 0; k < Width; ++k) {
      const Doubles vk = load(v[k] + i);
      for (int c = 0; c < Count; ++c) products[c][k] = add_product(products[c][k], vk, x[c]);
    }
  }
  for (int c = 0; c < Count; ++c) {
    double found[Width];  // a local copy, which the stores to r cannot alias
    for (int k = 0; k < Width; ++k) {
      double product = sum(products[c][k]) + panel.head[k] * r[c][k];
      for (int l = 0; l < k; ++l) product += panel.overlap[k][l] * found[l];
      found[k] = -panel.tau[k] * product;
      multiples[c][k] = found[k];
      r[c][k] += panel.head[k] * found[k];
    }
  }
}

// The second half: adds those multiples of the vectors to the columns of the block.
template <int Width, int Count>
void add_multiples(Columns v, Columns b, Index rows, const Multiples* multiples) {
  Doubles times[Count][Width];
  for (int c = 0; c < Count; ++c) {
    for (int k = 0; k < Width; ++k) times[c][k] = multiples[c][k];
  }
  for (Index i = 0; i < rows; i += kLanes) {
    Doubles x[Count];
    for (int c = 0; c < Count; ++c) x[c] = load(b[c] + i);
    for (int k = 0; k < Width; ++k) {
      const Doubles vk = load(v[k] + i);
      for (int c = 0; c < Count; ++c) x[c] = add_product(x[c], vk, times[c][k]);
    }
    for (int c = 0; c < Count; ++c) store(b[c] + i, x[c]);
  }
}

}  // namespace

QrUpdater::QrUpdater(Index rows, Index design, Index cols)
    : design_(design), block_(rows, cols), panels_(design / Panel::kWidth + 1) {}

Block::View QrUpdater::start(Index rows, Index first_column) {
  padded_rows_ = padded<double>(rows);
  first_tile_ = first_column / kTile * kTile;
  if (padded_rows_ > rows) block_.top(padded_rows_).bottomRows(padded_rows_ - rows).setZero();
  return block_.top(rows);
}

void QrUpdater::update_tile(Index column, Matrix& triangle) {
  assert(column >= first_tile_ && column % kTile == 0);
  auto block = block_.top(padded_rows_);
  const Columns b{block.data(), block.outerStride()};
  const Columns r{triangle.data(), triangle.outerStride()};
  const Index end = std::min(column + kTile, triangle.cols());

  // The panels of earlier tiles are applied, and those of this tile are made and applied.
  for (Index j = first_tile_; j < std::min(end, design_); j += Panel::kWidth) {
    Panel& panel = panels_[j / Panel::kWidth];
    with_constant<Panel::kWidth>(design_ - j, [&](auto width) {
      constexpr int kWidth = width;
      if (j >= column) make_panel<kWidth>(b.from(j), padded_rows_, r.from(j, j), panel);
      // With all first halves before any second, the sums that end one overlap the products of the next.
      Multiples multiples[kTile];
      const Index first = std::max(column, j + kWidth);
      for (Index target = first; target < end; target += kTargets) {
        with_constant<kTargets>(end - target, [&](auto count) {
          find_multiples<kWidth, count>(panel, b.from(j), b.from(target), padded_rows_, r.from(target, j),
                                        multiples + (target - first));
        });
      }
      for (Index target = first; target < end; target += kTargets) {
        with_constant<kTargets>(end - target, [&](auto count) {
          add_multiples<kWidth, count>(b.from(j), b.from(target), padded_rows_, multiples + (target - first));
        });
      }
    });
  }
  // Of what remains of a response, only the length is kept.
  for (Index j = std::max(column, design_); j < end; ++j) {
    double& remainder = triangle(design_, j);
    remainder = std::sqrt(remainder * remainder + block.col(j).squaredNorm());
  }
}

}  // namespace leapfit

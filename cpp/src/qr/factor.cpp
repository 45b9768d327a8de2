#include "leapfit/factor.hpp"

#include <array>
#include <thread>

#include "leapfit/factor_algebra.hpp"
#include "pages.hpp"
#include "qr/factorizer.hpp"
#include "qr/strips.hpp"
#include "scaling.hpp"

namespace leapfit {
namespace {

// The shape of the reduction tree. Changing these changes the last bits of results.
constexpr Index kLeastLeafBlocks = 4;
constexpr Index kMostLeafBlocks = 16;     // rounding error grows with the blocks in a leaf
constexpr Index kLeavesWanted = 8;        // between those limits
constexpr Index kLeafRowsPerColumn = 24;  // at least, so that merges cost little beside leaves

// How threads share the tree. These change no result.
constexpr int kSubtreesPerThread = 16;      // wanted, for an even load
constexpr int kLeastSubtreesPerThread = 4;  // with fewer, threads follow each other through the tiles
constexpr Index kLeastPipelinedTiles = 4;
constexpr Index kLoadingInColumns = 4;  // loading a row costs about as much as this many more columns

// The rows whose median is a column's shift: odd numbers, by the size of the table.
constexpr int kLargeSample = 15;
constexpr int kSmallSample = 5;
constexpr int kTinySample = 3;
constexpr Index kMostRowsOfSmall = 60;
constexpr Index kMostRowsOfTiny = 8;

// Counts the rows of positive weight and sums their logarithms. Returns the mean weight.
double summarize_weights(const Problem& problem, Factor& factor) {
  const Index n = problem.table.rows;
  factor.nobs = n;
  factor.log_weights = 0;
  if (!problem.weights) return 1;
  const double share = 1.0 / n;
  double mean = 0;
  double product = 1;  // one logarithm serves as many weights as can be multiplied
  for (Index i = 0; i < n; ++i) {
    const double w = problem.weight(i);
    mean += w * share;
    if (is_moderate(product * w)) {
      product *= w;
    } else if (w == 0) {
      --factor.nobs;
    } else {
      if (!(w > 0 && w < kInfinity)) throw BadValue();
      factor.log_weights += std::log(product) + std::log(w);
      product = 1;
    }
  }
  factor.log_weights += std::log(product);
  return mean;
}

// The median of each of a pack's lanes over an odd number of packs, which it reorders.
simd::Doubles median(simd::Doubles* values, int count) {
  simd::Doubles largest = values[0];
  for (int end = count; end > count / 2; --end) {
    largest = values[end - 1];
    for (int i = 0; i < end - 1; ++i) {
      const simd::Doubles value = values[i];
      values[i] = min(value, largest);
      largest = max(value, largest);
    }
  }
  return largest;
}

// The rows as the QR sees them: shifted, with columns scaled if `scale` is not empty, and weighted.
struct ScaledRows {
  const Problem& problem;
  const Vector& shift;
  Vector scale = {};

  void load(Index first, MatrixOut block) const {
    problem.table.load(first, shift.data(), block);
    if (problem.weights) {
      Eigen::Array<double, Eigen::Dynamic, 1, 0, kBlockRows> roots(block.rows());
      for (Index i = 0; i < block.rows(); ++i) roots[i] = std::sqrt(problem.weight(first + i));
      block.array().colwise() *= roots;
    }
    if (scale.size() > 0) block *= scale.asDiagonal();
  }

  Index rows_in(Index block) const { return std::min(kBlockRows, problem.table.rows - block * kBlockRows); }
};

// Folds blocks 0 to count - 1 into r in order; fill(b, updater) starts block b. With several threads each
// block follows the one before it tile by tile, which does the same arithmetic as one thread.
template <class Fill>
void add_blocks(Index count, Matrix& r, QrUpdater& updater, int threads, const Fill& fill) {
  if (threads == 1 || count == 1) {
    for (Index b = 0; b < count; ++b) {
      fill(b, updater);
      updater.update(r);
    }
    return;
  }
  std::vector<std::atomic<Index>> columns_done(count);
  parallel_for(count, threads, [&] {
    return [&, own = QrUpdater(kBlockRows, r.rows() - 1, r.cols())](Index b) mutable {
      fill(b, own);
      for (Index column = own.first_tile(); column < r.cols(); column += QrUpdater::kTile) {
        while (b > 0 && columns_done[b - 1].load(std::memory_order_acquire) <= column)
          std::this_thread::yield();
        own.update_tile(column, r);
        columns_done[b].store(column + QrUpdater::kTile, std::memory_order_release);
      }
    };
  });
}

// Folds the rows of another factor into r, passing over the zeros of a triangular one.
void add_factor(const Matrix& other, Matrix& r, QrUpdater& updater, int threads) {
  const bool triangular = other.rows() == r.rows();
  add_blocks(blocks_in(other.rows()), r, updater, threads, [&](Index b, QrUpdater& into) {
    const Index first = b * kBlockRows;
    const Index count = std::min(kBlockRows, other.rows() - first);
    into.start(count, triangular ? first : 0) = other.middleRows(first, count);
  });
}

Index blocks_per_leaf(Index blocks, Index design) {
  const Index usual = std::clamp(blocks / kLeavesWanted, kLeastLeafBlocks, kMostLeafBlocks);
  return std::max(usual, blocks_in(kLeafRowsPerColumn * design));
}

// A binary tree over the blocks of rows. A leaf folds in its blocks one by one, and a node merges two
// factors.
class ReductionTree {
 public:
  explicit ReductionTree(const ScaledRows& rows)
      : rows_(rows),
        design_(rows.problem.design()),
        cols_(rows.problem.table.cols()),
        blocks_(blocks_in(rows.problem.table.rows)),
        leaf_blocks_(blocks_per_leaf(blocks_, design_)) {}

  void reduce(QrUpdater& updater, int threads, Matrix& r) const {
    const double flops = 2.0 * blocks_ * kBlockRows * (design_ + kLoadingInColumns) * (2 * cols_ - design_);
    threads = threads_for(flops, threads);
    const int depth = depth_to_share(threads);
    const bool has_few_subtrees = (1 << depth) < kLeastSubtreesPerThread * threads;
    if (has_few_subtrees && design_ >= kLeastPipelinedTiles * QrUpdater::kTile) {
      subtree(0, blocks_, updater, threads, r);
    } else if (depth == 0) {
      subtree(0, blocks_, updater, 1, r);
    } else {
      r = reduce_by_subtrees(depth, threads);
    }
  }

 private:
  // The depth whose subtrees are the threads' tasks.
  int depth_to_share(int threads) const {
    if (threads == 1) return 0;
    int depth = 0;
    while ((1 << depth) < kSubtreesPerThread * threads && (blocks_ >> depth) > leaf_blocks_) ++depth;
    return depth;
  }

  // The first block and the end of a subtree. The bits of `part` are the turns from the root to it.
  std::pair<Index, Index> blocks_of(Index part, int depth) const {
    Index first = 0;
    Index end = blocks_;
    for (int level = depth - 1; level >= 0; --level) {
      const Index middle = (first + end) / 2;
      if ((part >> level) & 1) {
        first = middle;
      } else {
        end = middle;
      }
    }
    return {first, end};
  }

  Matrix reduce_by_subtrees(int depth, int threads) const {
    std::vector<Matrix> parts(Index{1} << depth);
    std::vector<std::atomic<bool>> half_done(parts.size());  // by merge, at the place of its second half
    parallel_for(length(parts), threads, [&] {
      return [&, own = QrUpdater(kBlockRows, design_, cols_)](Index part) mutable {
        const auto [first, end] = blocks_of(part, depth);
        subtree(first, end, own, 1, parts[part]);
        // Whoever finishes the second half of a merge does it.
        for (Index gap = 1; gap < length(parts); gap *= 2) {
          const bool is_second = half_done[part | gap].exchange(true);
          if (!is_second) break;
          part &= ~gap;
          add_factor(parts[part + gap], parts[part], own, 1);
        }
      };
    });
    return std::move(parts[0]);
  }

  void subtree(Index first, Index end, QrUpdater& updater, int threads, Matrix& r) const {
    if (end - first > leaf_blocks_) {
      Matrix second;
      subtree(first, (first + end) / 2, updater, threads, r);
      subtree((first + end) / 2, end, updater, threads, second);
      add_factor(second, r, updater, threads);
      return;
    }
    resize_in_huge_pages(r, design_ + 1, cols_).setZero();
    add_blocks(end - first, r, updater, threads, [&](Index b, QrUpdater& into) {
      rows_.load((first + b) * kBlockRows, into.start(rows_.rows_in(first + b)));
    });
  }

  const ScaledRows& rows_;
  Index design_;
  Index cols_;
  Index blocks_;
  Index leaf_blocks_;
};

// Each strip does the same arithmetic on the design columns, so their parts of r fit together.
void reduce(const ScaledRows& rows, QrUpdater& updater, int threads, Matrix& r) {
  if (strips_in(rows.problem) == 1) {
    ReductionTree(rows).reduce(updater, threads, r);
    return;
  }
  const Index design = rows.problem.design();
  r.resize(design + 1, rows.problem.table.cols());
  for_each_strip(rows.problem, threads, [&](const Strip& strip, int its_threads) {
    const Vector shift = strip.entries_of(rows.shift);
    QrUpdater own(strip.problem.table.rows, design, shift.size());
    Matrix part;
    ReductionTree({strip.problem, shift, strip.entries_of(rows.scale)}).reduce(own, its_threads, part);
    if (strip.first == 0) r.leftCols(design) = part.leftCols(design);
    r.middleCols(design + strip.first, strip.problem.responses) = part.rightCols(strip.problem.responses);
  });
}

// The scales that make each column's largest entry moderate. Costs a pass.
Vector moderating_scales(const ScaledRows& rows) {
  const Table& table = rows.problem.table;
  Vector largest = Vector::Zero(table.cols());
  Block block(table.rows, table.cols());
  for (Index b = 0; b < blocks_in(table.rows); ++b) {
    auto values = block.top(rows.rows_in(b));
    rows.load(b * kBlockRows, values);
    if (!values.allFinite()) throw BadValue();
    largest = largest.cwiseMax(values.cwiseAbs().colwise().maxCoeff().transpose());
  }
  return largest.unaryExpr(&moderating_scale);
}

// Whether the squares of some column left the range, or may have. A column that its shift made zero has not.
bool needs_scaling(const Factor& factor) {
  for (Index j = 0; j < factor.r.cols(); ++j) {
    const double norm = factor.r.col(j).head(std::min(j + 1, factor.r.rows())).norm();
    if (!is_moderate(norm) && !(norm == 0 && is_moderate(std::abs(factor.shift[j])))) return true;
  }
  return false;
}

// The rank rule needs each column's length before its shift.
void check_range(const Factor& factor) {
  for (Index j = 0; j < factor.r.cols(); ++j) {
    if (!std::isfinite(safe_norm(factor.shifted(j, 0)))) throw BadValue();
  }
}

// Whether so few rows are kept as they are, in place of a triangle.
bool keeps_rows(Index rows, Index design) { return 2 * rows <= design; }

void undo_scaling(Factor& factor, const Vector& scale) {
  factor.r *= scale.cwiseInverse().asDiagonal();
  check_range(factor);
}

// Chooses `count` rows of the data, spaced evenly by weight.
void choose_sample(const Problem& problem, double mean_weight, int count, Index* rows) {
  const Index n = problem.table.rows;
  Index row = 0;
  double passed = 0;  // the weight of the rows before `row`, in units of the mean weight
  for (int k = 0; k < count; ++k) {
    const double target = (k + 0.5) / count * n;
    if (!problem.weights) row = static_cast<Index>(target);
    while (problem.weights && row + 1 < n && passed + problem.weight(row) / mean_weight <= target) {
      passed += problem.weight(row) / mean_weight;
      ++row;
    }
    rows[k] = problem.table.source_row(row);
  }
}

// The two ways to merge. `both` comes with its shift, and they fill its r.
void stack_rows(const Factor& a, const Factor& b, Factor& both) {
  both.r.resize(a.r.rows() + b.r.rows(), a.r.cols());
  for (Index j = 0; j < both.r.cols(); ++j) {
    both.r.col(j).head(a.r.rows()) = a.shifted(j, both.shift[j]);
    both.r.col(j).tail(b.r.rows()) = b.shifted(j, both.shift[j]);
  }
  check_range(both);
}

void reduce_to_triangle(const Factor& taller, const Factor& shorter, Factor& both) {
  const Index design = taller.design();
  const Index cols = taller.r.cols();
  Matrix upper(taller.r.rows(), cols);
  Matrix lower(shorter.r.rows(), cols);
  Vector scale(cols);
  for (Index j = 0; j < cols; ++j) {
    upper.col(j) = taller.shifted(j, both.shift[j]);
    lower.col(j) = shorter.shifted(j, both.shift[j]);
    const double largest = std::max(upper.col(j).cwiseAbs().maxCoeff(), lower.col(j).cwiseAbs().maxCoeff());
    scale[j] = moderating_scale(largest);
    if (scale[j] == 1) continue;
    upper.col(j) *= scale[j];
    lower.col(j) *= scale[j];
  }

  QrUpdater updater(design + 1, design, cols);
  if (holds_raw_rows(taller)) {
    both.r = Matrix::Zero(design + 1, cols);
    add_factor(upper, both.r, updater, 1);
  } else {
    both.r = std::move(upper);
  }
  add_factor(lower, both.r, updater, 1);
  undo_scaling(both, scale);
}

}  // namespace

// The median of a few rows, spaced evenly by weight. It is central enough to save the digits that centring
// saves, costs no pass, ignores outliers, and leaves integers exact and a constant column exactly zero.
void Factorizer::find_centre(const Problem& problem, double mean_weight, Vector& centre) {
  const Index n = problem.table.rows;
  const int count = n > kMostRowsOfSmall ? kLargeSample : n > kMostRowsOfTiny ? kSmallSample : kTinySample;
  std::array<Index, kLargeSample> rows;
  choose_sample(problem, mean_weight, count, rows.data());
  sample_.columns = problem.table.columns;
  sample_.order = rows.data();
  sample_values_.resize(count, centre.size());
  sample_.rows = count;
  sample_.load(0, centre.data(), sample_values_);
  sample_.order = nullptr;
  // A value that is not finite gets into the factor, with or without this, and is reported from there.
  for (Index j = 1; j < centre.size(); j += simd::kLanes) {
    const Index lanes = std::min<Index>(simd::kLanes, centre.size() - j);
    double across[kLargeSample][simd::kLanes];
    simd::Doubles packs[kLargeSample];
    for (int c = 0; c < simd::kLanes; ++c) {
      for (int k = 0; k < count; ++k) across[k][c] = sample_values_(k, j + std::min<Index>(c, lanes - 1));
    }
    for (int k = 0; k < count; ++k) packs[k] = simd::load(across[k]);
    store(across[0], median(packs, count));
    for (Index c = 0; c < lanes; ++c) centre[j + c] = across[0][c];
  }
}

void Factorizer::operator()(const Problem& problem, int threads, Factor& factor) {
  factor.responses = problem.responses;
  factor.intercept = problem.intercept;
  const Index n = problem.table.rows;
  const Index cols = problem.table.cols();
  const double mean_weight = summarize_weights(problem, factor);
  factor.shift.setZero(cols);
  if (problem.intercept && factor.nobs > 0) find_centre(problem, mean_weight, factor.shift);
  ScaledRows rows{problem, factor.shift};

  if (keeps_rows(n, problem.design())) {
    factor.r.resize(n, cols);
    for (Index b = 0; b < blocks_in(n); ++b) {
      rows.load(b * kBlockRows, factor.r.middleRows(b * kBlockRows, rows.rows_in(b)));
    }
    check_range(factor);
    return;
  }

  // Checking the result is far cheaper than checking the data.
  reduce(rows, updater_, threads, factor.r);
  if (!needs_scaling(factor)) return;
  rows.scale = moderating_scales(rows);
  if ((rows.scale.array() != 1).any()) reduce(rows, updater_, threads, factor.r);
  undo_scaling(factor, rows.scale);
}

bool Factorizer::extend(Factor& factor, const Problem& more) {
  const Index n = more.table.rows;
  Matrix& r = factor.r;
  if (factor.nobs == 0 || n > kBlockRows || holds_raw_rows(factor)) return false;
  Factor counts;
  const double weight = n * summarize_weights(more, counts);
  if (factor.intercept && weight > r(0, 0) * r(0, 0)) return false;  // the shift would not be central

  const auto block = updater_.start(n);
  ScaledRows{more, factor.shift}.load(0, block);
  for (Index j = 0; j < r.cols(); ++j) {
    double size = 0;
    for (Index i = 0; i < n; ++i) size += std::abs(block(i, j));
    for (Index i = 0; i < std::min(j + 1, r.rows()); ++i) size += std::abs(r(i, j));
    if (size != 0 && !is_moderate(size)) return false;
  }
  updater_.update(r);
  factor.nobs += counts.nobs;
  factor.log_weights += counts.log_weights;
  return true;
}

Factor factorize(const Problem& problem, int threads) {
  Factor factor;
  Factorizer{problem}(problem, threads, factor);
  return factor;
}

Factor merge(const Factor& a, const Factor& b) {
  if (a.nobs == 0 || b.nobs == 0) return a.nobs == 0 ? b : a;
  // The shift of the heavier part is central to the whole.
  const Vector& shift = safe_norm(a.r.col(0)) >= safe_norm(b.r.col(0)) ? a.shift : b.shift;
  Factor both{{}, shift, a.responses, a.intercept, a.nobs + b.nobs, a.log_weights + b.log_weights};
  if (keeps_rows(a.r.rows() + b.r.rows(), a.design())) {
    stack_rows(a, b, both);
  } else if (a.r.rows() >= b.r.rows()) {
    reduce_to_triangle(a, b, both);
  } else {
    reduce_to_triangle(b, a, both);
  }
  return both;
}

}  // namespace leapfit

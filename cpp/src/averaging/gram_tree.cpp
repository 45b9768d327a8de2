#include "averaging/gram_tree.hpp"

#include <numeric>
#include <utility>

namespace leapfit::averaging {
namespace {

// The most by which cross products may magnify rounding in a weight or a moment, in the worst case.
constexpr double kLargestMagnification = 1e9;
// Added to each log ceiling. It is far more than rounding so magnified can take away.
constexpr double kCeilingSlack = 1e-4;
// A block whose fits differ by more than this in log weight could underflow.
constexpr double kLargestLogRange = 300;
constexpr std::int64_t kWorkOfNode = 200;
constexpr std::int64_t kWorkBetweenStopChecks = 100'000;

// base^(exponent / 2).
simd::Doubles half_power(simd::Doubles base, Index exponent) {
  simd::Doubles power = exponent % 2 ? sqrt(base) : simd::Doubles(1);
  for (Index rest = exponent / 2; rest > 0; rest >>= 1) {
    if (rest & 1) power = power * base;
    base = base * base;
  }
  return power;
}

void swap_symmetric(Matrix& matrix, int a, int last) {
  matrix.col(a).head(last + 1).swap(matrix.col(last).head(last + 1));
  matrix.row(a).head(last + 1).swap(matrix.row(last).head(last + 1));
}

}  // namespace

bool Pass::omits(double log_ceiling) {
  if (work >= next_stop_check) {
    next_stop_check = work + kWorkBetweenStopChecks;
    stopped = stop.requested();
  }
  if (log_ceiling >= log_threshold && log_ceiling > -kInfinity && !stopped) return false;
  log_omitted = log_sum(log_omitted, log_ceiling);
  log_largest_omitted = std::max(log_largest_omitted, log_ceiling);
  return true;
}

void GramTree::Sums::clear(Index count) {
  log_scale = -kInfinity;
  products.setZero(count + 1, count + 1);
  inclusion.setZero(count + 1);
  sizes.setZero(count + 1);
  residual_variance = 0;
}

double GramTree::Sums::admit(double other_log_scale) {
  if (other_log_scale <= log_scale) return std::exp(other_log_scale - log_scale);
  if (log_scale > -kInfinity) {
    const double factor = std::exp(log_scale - other_log_scale);
    products *= factor;
    inclusion *= factor;
    sizes *= factor;
    residual_variance *= factor;
  }
  log_scale = other_log_scale;
  return 1;
}

void GramTree::load(const Terms& fixed, const Terms& free, Indices chosen, Matrix r) {
  fixed_ = fixed;
  free_ = free;
  root_size_ = length(fixed);
  chosen_ = std::move(chosen);
  r_ = std::move(r);
  const int count = static_cast<int>(free.size());
  const Index first = length(chosen_) - count;
  const Index room = simd::padded<double>(count + 1);
  nodes_.resize(std::max<Index>(length(nodes_), count + 1));
  sums_.resize(nodes_.size() + 1);
  signs_.setZero(room);
  prices_.setZero(room);
  by_size_.resize(room);

  Matrix upper = Matrix::Zero(count + 1, count + 1);  // with the response first
  upper.col(0) = r_.col(first + count).tail(count + 1);
  upper.rightCols(count) = r_.block(first, first, count + 1, count);
  Matrix solved = Matrix::Identity(count, count);  // the transpose of the free columns' inverse triangle
  for (int i = count - 1; i >= 0; --i) {
    for (int j = i + 1; j < count; ++j) solved.col(i) -= upper(i, j + 1) * solved.col(j);
    solved.col(i) /= upper(i, i + 1);
  }

  Node& root = nodes_[0];
  root.count = count;
  root.ids.resize(count + 1);
  std::iota(root.ids.begin(), root.ids.end(), 0);
  root.gram.setZero(room, room);
  root.inverse.setZero(room, room);
  for (int i = 0; i <= count; ++i) {
    for (int j = 0; j <= i; ++j) root.gram(i, j) = root.gram(j, i) = upper.col(i).dot(upper.col(j));
    if (i == 0) continue;
    root.inverse(i, 0) = root.inverse(0, i) = solved.col(i - 1).dot(upper.col(0).head(count));
    for (int j = 1; j <= i; ++j) {
      root.inverse(i, j) = root.inverse(j, i) = solved.col(i - 1).dot(solved.col(j - 1));
    }
  }
  const double least_rss = upper(count, 0) * upper(count, 0);
  const double signal = space_.power() * (space_.loss(root.gram(0, 0)) / space_.loss(least_rss) - 1);
  root.gram(0, 0) += space_.loss_offset;
  root.inverse(0, 0) = -(least_rss + space_.loss_offset);

  const Vector inflations = root.gram.diagonal().cwiseProduct(root.inverse.diagonal()).segment(1, count);
  accurate_ = inflations.sum() * std::max(signal, 1.0) <= kLargestMagnification;
  branch_ = 1;
  log_ceiling_ = ceiling_of(root, branch_);
  if (!accurate_ && inflations.sum() > signal) {
    inflations.maxCoeff(&branch_);
    ++branch_;
  }
}

double GramTree::log_factor(int added) const {
  return space_.log_factor(length(chosen_) - length(free_) + added, root_size_ + added);
}

// docs/averaging.md has the proof. Also picks the column that is strongest and most entangled with others.
double GramTree::ceiling_of(const Node& node, int& branch) {
  using simd::Doubles;
  const int count = node.count;
  const int room = simd::padded<double>(count + 1);
  const Matrix& inverse = node.inverse;
  signs_.head(room).setZero();
  prices_.head(room).setZero();
  for (int i = 1; i <= count; ++i) signs_[i] = std::copysign(1 / std::sqrt(inverse(i, i)), inverse(i, 0));
  double best_score = -1;
  for (int i = 1; i <= count; ++i) {
    Doubles overlaps = 0;
    for (int j = 0; j < room; j += simd::kLanes) {
      overlaps += max(simd::load(&inverse(j, i)) * simd::load(&signs_[j]) * signs_[i], Doubles(0));
    }
    const double overlap = sum(overlaps);
    const double z = inverse(i, 0) * signs_[i];
    prices_[i] = z * z / overlap;
    if (z * z * overlap > best_score) {
      best_score = z * z * overlap;
      branch = i;
    }
  }

  double least_loss = -inverse(0, 0);
  if (least_loss < space_.least_loss) {
    least_loss = space_.least_loss;
    prices_.head(room).setZero();
  }
  // Entry d of by_size_ sums, over the ways to drop d columns, a ceiling on the share of weight that is left.
  std::sort(&prices_[1], &prices_[1] + count);
  Vector& shares = signs_;  // the signs are no longer needed
  shares[0] = 1;
  double loss = least_loss;
  for (int i = 1; i <= count; ++i) {
    shares[i] = loss / (loss + prices_[i]);
    loss += prices_[i];
  }
  for (int i = 0; i < room; i += simd::kLanes)
    store(&shares[i], half_power(simd::load(&shares[i]), space_.exponent));
  by_size_[0] = 1;
  for (int i = 1; i <= count; ++i) {
    const double share = shares[i];
    double fewer = 1;
    by_size_[i] = 0;
    for (int d = 1; d <= i; ++d) fewer = std::exchange(by_size_[d], by_size_[d] + share * fewer);
  }
  double largest_factor = -kInfinity;
  for (int kept = 0; kept <= count; ++kept)
    largest_factor = std::max(largest_factor, log_factor(node.added + kept));
  if (largest_factor == -kInfinity) return largest_factor;
  constexpr double kLostToUnderflow = 1e-200;
  double total = kLostToUnderflow;
  for (int d = 0; d <= count; ++d)
    total += by_size_[d] * std::exp(log_factor(node.added + count - d) - largest_factor);
  const double by_prices = largest_factor + std::log(total) - space_.power() * std::log(least_loss);
  // A sum that overflowed bounds nothing.
  return by_prices < kInfinity ? by_prices + kCeilingSlack : kInfinity;
}

// The pivot is the node's last column. Fixing it is an elimination in one matrix, and dropping it in the
// other.
void GramTree::descend(int depth, bool include) {
  const Node& node = nodes_[depth];
  Node& child = nodes_[depth + 1];
  const int pivot = node.count;
  if (child.gram.rows() < node.gram.rows()) {
    child.gram.setZero(node.gram.rows(), node.gram.rows());
    child.inverse.setZero(node.gram.rows(), node.gram.rows());
  }
  child.count = pivot - 1;
  child.added = node.added + include;
  child.ids = node.ids;
  const Matrix& eliminated = include ? node.gram : node.inverse;
  const Matrix& copied = include ? node.inverse : node.gram;
  Matrix& to_eliminated = include ? child.gram : child.inverse;
  Matrix& to_copied = include ? child.inverse : child.gram;
  const double* const pivot_column = &eliminated(0, pivot);
  const double reciprocal = 1 / pivot_column[pivot];
  for (int j = 0; j < pivot; ++j) {
    const simd::Doubles multiplier = pivot_column[j] * reciprocal;
    for (int i = 0; i < pivot; i += simd::kLanes) {
      store(&to_eliminated(i, j),
            less_product(simd::load(&eliminated(i, j)), multiplier, simd::load(pivot_column + i)));
      store(&to_copied(i, j), simd::load(&copied(i, j)));
    }
  }
}

void GramTree::visit(int depth, double log_cap, Sums& sums, Pass& pass) {
  Node& node = nodes_[depth];
  int branch = 1;
  pass.work += kWorkOfNode;
  const double log_ceiling = std::min(log_cap, ceiling_of(node, branch));
  if (pass.omits(log_ceiling)) return;
  if (node.count <= Block::kMostColumns) {
    const double range =
        std::max(node.gram(0, 0), space_.least_loss) / std::max(-node.inverse(0, 0), space_.least_loss);
    if (node.count == 0 || space_.power() * std::log(range) <= kLargestLogRange) {
      if (log_ceiling < pass.log_earlier_threshold) add_block(node, sums, pass);
      return;
    }
  }
  swap_symmetric(node.gram, branch, node.count);
  swap_symmetric(node.inverse, branch, node.count);
  std::swap(node.ids[branch], node.ids[node.count]);

  Sums& with = sums_[depth + 1];
  if (with.products.rows() != sums.products.rows() || with.log_scale > -kInfinity) with.clear(length(free_));
  descend(depth, true);
  fixed_.push_back(free_[node.ids[node.count] - 1]);
  visit(depth + 1, log_ceiling, with, pass);
  fixed_.pop_back();
  if (with.log_scale > -kInfinity) add_with_pivot(node, with, sums);
  descend(depth, false);
  visit(depth + 1, log_ceiling, sums, pass);
}

// The step of Block::substitute, for one subtree.
void GramTree::add_with_pivot(const Node& node, Sums& child, Sums& sums) const {
  const int pivot = node.count;
  const int id = node.ids[pivot];
  const double reciprocal = 1 / node.gram(pivot, pivot);
  Matrix& products = child.products;
  for (int i = 0; i < pivot; ++i)
    products.col(id) -= (node.gram(i, pivot) * reciprocal) * products.col(node.ids[i]);
  double square = child.residual_variance;
  for (int i = 0; i < pivot; ++i) {
    products(id, node.ids[i]) = products(node.ids[i], id);
    square -= node.gram(i, pivot) * products(node.ids[i], id);
  }
  products(id, id) = square * reciprocal;
  child.inclusion[id] = products(0, 0);

  const double factor = sums.admit(child.log_scale);
  for (int i = 0; i <= pivot; ++i) sums.products.col(node.ids[i]) += factor * products.col(node.ids[i]);
  sums.inclusion += factor * child.inclusion;
  sums.sizes += factor * child.sizes;
  sums.residual_variance += factor * child.residual_variance;
}

void GramTree::add_block(const Node& node, Sums& sums, Pass& pass) {
  const int count = node.count;
  const Index rank = length(chosen_) - length(free_) + node.added;
  Block::Weights weights{
      {}, {}, std::max(-node.inverse(0, 0), space_.least_loss), space_.least_loss, space_.exponent};
  double largest_factor = -kInfinity;
  for (int k = 0; k <= count; ++k) largest_factor = std::max(largest_factor, log_factor(node.added + k));
  for (int k = 0; k <= count; ++k) {
    weights.factors[k] = std::exp(log_factor(node.added + k) - largest_factor);
    weights.variance_factors[k] = space_.variance_factor(rank + k);
    for (int j = 0; j <= k; ++j) block_.at(k, j) = node.gram(j, k);
  }
  const double log_unit = largest_factor - space_.power() * std::log(weights.reference);
  const double heaviest = block_.weigh(count, weights);
  const double log_scale = log_unit + std::log(heaviest);
  pass.work += 1 << count;
  pass.models += 1 << count;

  // The margin leaves it to `offer` to decide among near ties, whatever order they come in.
  constexpr double kMargin = 1e-3;
  if (log_scale >= pass.top.cutoff()) {
    double least = std::exp(pass.top.cutoff() - log_unit - kMargin);
    for (int subset = 0; subset < 1 << count; ++subset) {
      if (!(block_.weight_of(subset) > least)) continue;
      Terms terms = fixed_;
      for (int j = 1; j <= count; ++j) {
        if (subset >> (count - j) & 1) terms.push_back(free_[node.ids[j] - 1]);
      }
      pass.top.offer(sorted(std::move(terms)), log_unit + std::log(block_.weight_of(subset)));
      least = std::exp(pass.top.cutoff() - log_unit - kMargin);
    }
  }

  block_.gather();
  const double factor = sums.admit(log_scale) / heaviest;
  for (int i = 0; i <= count; ++i) {
    for (int j = 0; j <= count; ++j) sums.products(node.ids[j], node.ids[i]) += factor * block_.at(i, j);
    if (i > 0) sums.inclusion[node.ids[i]] += factor * block_.inclusion[i];
    sums.sizes[node.added + i] += factor * block_.sizes[i];
  }
  sums.residual_variance += factor * block_.residual_variance();
}

Tally GramTree::tally_of_all(double log_cap, Pass& pass) {
  const Index count = length(free_);
  Sums& sums = sums_[0];
  sums.clear(count);
  visit(0, log_cap, sums, pass);
  Tally tally = space_.empty_tally();
  if (sums.log_scale == -kInfinity) return tally;

  const double total = sums.products(0, 0);
  Moments moments{-sums.products.col(0).tail(count) / total,
                  sums.products.bottomRightCorner(count, count) / total, sums.residual_variance / total};
  for (Index j = 0; j < count; ++j) moments.covariance.col(j) -= moments.mean[j] * moments.mean;
  space_.set_coefficients(chosen_, r_, moments, tally);
  tally.log_weight = sums.log_scale + std::log(total);
  for (const int term : fixed_) tally.inclusion[term] = 1;
  for (Index j = 0; j < count; ++j) tally.inclusion[free_[j]] = sums.inclusion[j + 1] / total;
  tally.sizes.segment(root_size_, count + 1) = sums.sizes / total;
  return tally;
}

}  // namespace leapfit::averaging

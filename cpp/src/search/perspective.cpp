#include "search/perspective.hpp"

#include <algorithm>

namespace leapfit::search {
namespace {

constexpr double kRoundingMargin = 1e-12;  // times u'u, it outweighs the rounding of u'g

// A threshold outside this range is started afresh, a little above zero at least.
constexpr double kLeastThreshold = 1e-30;
constexpr double kMostThreshold = 1e30;
constexpr double kLeastFirstThreshold = 1e-20;

// Multiplies row and column i of H by scale[i], and changes the vectors to match. The padding of `scale` is
// 0.
void rescale(Node& node, const double* scale) {
  const int m = node.count;
  GramSystem& system = node.inverse_gram;
  for (int i = 0; i < m; ++i) {
    double* h = node.row(system, i);
    for (int j = 0; j < m; j += kLanes) store(h + j, load(h + j) * (load(scale + j) * scale[i]));
  }
  for (int j = 0; j < m; j += kLanes) {
    const Doubles factor = load(scale + j) + (1.0 - load(node.column_mask + j));  // 1 in the padding
    store(system.products + j, load(system.products + j) * factor);
    store(system.diagonal + j, load(system.diagonal + j) * (factor * factor));
    for (double* vector : {node.weights, node.duals[kLowEnd], node.duals[kHighEnd]}) {
      store(vector + j, load(vector + j) / factor);
    }
  }
}

}  // namespace

Perspective::Perspective(Index columns, GroupAggregator& aggregator)
    : aggregator_(aggregator), diagonal_bound_(columns) {}

// Peaceman-Rachford splitting of the relaxed problem. `evaluate_dual` solves its quadratic half, and
// `propose_dual` the half that limits the size.
void Perspective::price(Node& node, End end, double limit, Prices& prices) {
  assert(node.has_inverse && node.count <= kMostInverseColumns);
  const int most_steps = node.thresholds[end] > 0 ? tuning::kMostDualSteps : tuning::kMostFirstDualSteps;
  double base = 0;
  double last_bound = -kInfinity;
  for (int step = 1;; ++step) {
    base = evaluate_dual(node, end, prices.values());
    if (aggregator_.needed()) aggregate_terms(node, prices.values());
    const double bound = propose_dual(node, end, base, prices.values());
    const bool too_slow = bound + tuning::kDualPatience * std::abs(bound - last_bound) < limit;
    if (bound > limit || too_slow || step == most_steps) break;
    last_bound = bound;
    for (int j = 0; j < node.count; j += kLanes) store(node.duals[end] + j, load(next_dual_ + j));
  }
  prices.sort(node, base);
}

// For the current u, writes the prices (beta_i + g_i)^2, the relaxed coefficients beta - H u, and the
// reflected point. Returns the base of the bound, RSS - u'g.
inline double Perspective::evaluate_dual(const Node& node, End end, double* prices) {
  const int m = node.count;
  const double* const u = node.duals[end];
  double* const coefficients = coefficients_[end];  // holds H u at first
  combine_rows(node.inverse_gram.matrix, node.stride, m, m, [u](int i) { return u[i]; }, coefficients);
  Doubles penalty = 0.0;
  for (int j = 0; j < m; j += kLanes) {
    const Doubles dual = load(u + j);
    const Doubles product = load(coefficients + j) * load(node.column_mask + j);
    const Doubles g = dual - product;
    const Doubles beta = load(node.inverse_gram.products + j);
    const Doubles slope = beta + g;
    const Doubles reflected = slope + slope - dual;
    penalty = add_product(penalty, dual, add_product(g, dual, kRoundingMargin));
    store(coefficients + j, beta - product);
    store(prices + j, slope * slope);
    store(reflected_ + j, reflected);
    store(magnitudes_ + j, abs(reflected));
  }
  return node.inverse_gram.rss - sum(penalty);
}

// A term is kept or dropped whole, so its columns share one magnitude and one price.
void Perspective::aggregate_terms(const Node& node, double* prices) {
  Eigen::Map<Eigen::ArrayXd> magnitudes(magnitudes_, node.count);
  magnitudes = magnitudes.square();
  aggregator_(node, magnitudes_);
  magnitudes = magnitudes.sqrt();
  aggregator_(node, prices);
}

// Gives column i the share clamp(|v_i| / threshold - 1) of a place in the model, and writes the next u.
// Newton's method tracks the threshold at which the shares add up to the size. Returns a bound for the
// current u that needs no sorting. The sorted one is at least as high.
inline double Perspective::propose_dual(Node& node, End end, double base, const double* prices) {
  using namespace tuning;
  const int m = node.count;
  const int kept = (end == kHighEnd ? node.hi : node.lo) - node.size;
  const double* const u = node.duals[end];
  double threshold = node.thresholds[end];
  if (!(threshold > kLeastThreshold && threshold < kMostThreshold)) {
    threshold = Eigen::Map<Vector>(magnitudes_, m).mean() + kLeastFirstThreshold;
  }

  double bound = 0;
  for (int step = 0; step < kMostThresholdSteps; ++step) {
    const double inverse = 1 / threshold;
    Doubles total_share = 0.0;
    Doubles slope = 0.0;
    Doubles capped_prices = 0.0;
    for (int j = 0; j < m; j += kLanes) {
      const Doubles ratio = load(magnitudes_ + j) * inverse;
      const Doubles share = clamp_to_unit(ratio - 1.0);
      const Doubles size = load(node.column_sizes + j);
      const Doubles undecided = abs(ratio - 1.5) < 0.5;  // the share is strictly between 0 and 1
      store(shares_[end] + j, share);
      total_share = add_product(total_share, share, size);
      slope += (ratio * size) & undecided;
      capped_prices = add_product(capped_prices, min(load(prices + j), threshold * threshold), size);
      const Doubles shrinkage = (1.0 - share) / (1.0 + share);
      const Doubles retained = load(u + j) * (1 - kDualDamping);
      store(next_dual_ + j, add_product(retained, load(reflected_ + j) * kDualDamping, shrinkage));
    }
    bound = base + sum(capped_prices) - kept * threshold * threshold;
    const double change = (sum(total_share) - kept) / (sum(slope) + kThresholdExtraSlope);
    threshold /= 1 - std::clamp(change, kLeastThresholdStep, kMostThresholdStep);
    if (std::abs(change) < kThresholdTolerance) break;
  }
  node.thresholds[end] = threshold;
  return bound;
}

void Perspective::choose_scale(Node& node) {
  assert(node.has_inverse && node.count <= kMostInverseColumns);
  const int m = node.count;
  const bool is_first = !node.perspective;
  if (is_first) start_from_unit_diagonal(node);

  // A column matters most where its share is furthest from both 0 and 1.
  const double* low = shares_[kLowEnd];
  const double* high = shares_[prices_both_ends(node) ? kHighEnd : kLowEnd];
  for (int i = 0; i < m; ++i) {
    const double indecision = is_first ? 0 : (low[i] * (1 - low[i]) + high[i] * (1 - high[i])) / 2;
    importance_[i] = tuning::kLeastImportance + static_cast<float>(indecision);
  }
  std::fill(importance_ + m, importance_ + padded<float>(m), 0.0f);
  diagonal_bound_.find(node, importance_, is_first ? tuning::kFirstScaleSweeps : tuning::kScaleSweeps);

  for (int i = 0; i < m; ++i) scale_[i] = 1 / std::sqrt(diagonal_bound_[i]);
  std::fill(scale_ + m, scale_ + padded<double>(m), 0.0);
  rescale(node, scale_);
  node.perspective = true;
  node.count_at_scaling = m;
}

// A unit diagonal keeps H within the range of single precision.
void Perspective::start_from_unit_diagonal(Node& node) {
  for (int j = 0; j < node.count; j += kLanes) {
    store(scale_ + j, load(node.column_mask + j) / sqrt(load(node.inverse_gram.diagonal + j)));
  }
  rescale(node, scale_);
  for (const End end : {kLowEnd, kHighEnd}) {
    std::fill_n(node.duals[end], node.count, 0.0);
    node.thresholds[end] = 0;
  }
}

}  // namespace leapfit::search

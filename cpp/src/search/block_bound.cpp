#include "search/block_bound.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// The perspective bound gives up this share of each of its parts, which outweighs their rounding.
constexpr double kRoundingShare = 1e-7;

}  // namespace

BlockBound::BlockBound(const SearchSpace& space, const ProjectedProblem& problem, const Basis& basis,
                       const std::vector<Terms>& forbidden, int most_added)
    : problem_(problem),
      basis_(basis),
      blocks_(space, problem, basis, forbidden),
      open_(blocks_.choices.size(), true),
      least_costs_(Vector::Zero(most_added + 1)) {
  correlate_directions();
  drops_ = price_drops();
}

void BlockBound::correlate_directions() {
  const Index count = length(blocks_.choices);
  costs_.setZero(count);
  std::vector<Vector> directions(count);
  for (const Block& block : blocks_.blocks) {
    const Vector coef = basis_.coef(block.vectors);
    const Matrix inverse_gram = basis_.inverse_gram(block.vectors, block.vectors);
    for (Index o = block.first_choice; o < block.end_choice; ++o) {
      const Matrix& subspace = blocks_.choices[o].subspace;
      Vector& w = directions[o];
      w = subspace * (subspace.transpose() * coef);
      // Any w in the subspace gives a bound, so the cost is worked out from the one that was found.
      const double square = w.dot(inverse_gram * w);
      if (square > 0) w /= std::sqrt(square);
      costs_[o] = std::pow(w.dot(coef), 2);
    }
  }

  const auto times_directions = [&](const Matrix& matrix) {
    Matrix product = Matrix::Zero(matrix.rows(), count);
    for (const Block& block : blocks_.blocks) {
      for (Index o = block.first_choice; o < block.end_choice; ++o) {
        for (Index i = 0; i < length(block.vectors); ++i) {
          if (directions[o][i] != 0) product.col(o) += directions[o][i] * matrix.col(block.vectors[i]);
        }
      }
    }
    return product;
  };
  correlations_ = times_directions(times_directions(basis_.inverse_gram).transpose());
}

// A choice's price is its cost over its coupling: 1, plus for each other block the largest correlation with
// one of its open choices.
Knapsack BlockBound::price_drops() {
  couplings_.setOnes(costs_.size());
  Vector largest(costs_.size());
  for (const Block& block : blocks_.blocks) {
    largest.setZero();
    for (Index o = block.first_choice; o < block.end_choice; ++o) {
      if (open_[o]) largest = largest.cwiseMax(correlations_.col(o));
    }
    largest.segment(block.first_choice, block.end_choice - block.first_choice).setZero();
    couplings_ += largest;
  }
  const auto price_of = [&](Index o) { return open_[o] ? costs_[o] / couplings_[o] : kInfinity; };
  Knapsack knapsack(blocks_, Vector::NullaryExpr(costs_.size(), price_of), most_added());
  least_costs_ = least_costs_.cwiseMax(knapsack.least_costs());
  return knapsack;
}

// Returns whether that closed any.
bool BlockBound::keep_only(const std::vector<bool>& within) {
  if (within == open_) return false;
  open_ = within;
  drops_ = price_drops();
  return true;
}

void BlockBound::tighten_by_drops(const Vector& limits) {
  const double highest = limits.maxCoeff();
  for (bool closed = true; closed;) {
    std::vector<bool> within = drops_->choices_within(limits);
    for (Index o = 0; o < costs_.size(); ++o) within[o] = within[o] && costs_[o] <= highest;
    closed = keep_only(within);
  }
}

// The blocks on the diagonal of H, each times its scale.
Matrix BlockBound::scaled_blocks(const Vector& scales) const {
  Matrix matrix = Matrix::Zero(basis_.rank, basis_.rank);
  for (Index b = 0; b < scales.size(); ++b) {
    const Indices& vectors = blocks_.blocks[b].vectors;
    matrix(vectors, vectors) = scales[b] * basis_.inverse_gram(vectors, vectors);
  }
  return matrix;
}

// Scales that put the diagonal blocks above H. They exceed 1 by a multiple of what the couplings do, and
// bisection finds the least multiple for which the difference has a Cholesky factorization.
std::optional<Vector> BlockBound::find_scales() const {
  const auto excess_of = [&](Index b) {
    const Block& block = blocks_.blocks[b];
    return couplings_.segment(block.first_choice, block.end_choice - block.first_choice).maxCoeff() - 1;
  };
  Eigen::ArrayXd excess = Eigen::ArrayXd::NullaryExpr(length(blocks_.blocks), excess_of);
  excess += excess.mean() + tuning::kLeastScaleExcess;
  const auto suffices = [&](double multiple) {
    return (scaled_blocks(1 + multiple * excess) - basis_.inverse_gram).llt().info() == Eigen::Success;
  };
  double low = tuning::kLeastScaleMultiple;
  double high = tuning::kMostScaleMultiple;
  if (!suffices(high)) return std::nullopt;
  for (int step = 0; step < tuning::kScaleBisections; ++step) {
    const double middle = std::sqrt(low * high);
    (suffices(middle) ? high : low) = middle;
  }
  return (1 + high * excess) * (1 + kRoundingShare);
}

// Each step prices the choices with the dual vector u, and moves u towards the w of the cheapest selection.
void BlockBound::tighten_by_perspective(const Vector& limits) {
  if (std::find(open_.begin(), open_.end(), true) == open_.end()) return;
  const std::optional<Vector> scales = find_scales();
  if (!scales) return;
  const Matrix slack = scaled_blocks(*scales) - basis_.inverse_gram;

  Vector u = Vector::Zero(basis_.rank);
  for (int step = 0; step < tuning::kBlockDualSteps; ++step) {
    const Vector moved = slack * u;
    const Vector slopes = basis_.coef + moved;
    const double base = -u.dot(moved) - kRoundingShare * u.cwiseAbs().dot(moved.cwiseAbs());
    Vector prices = Vector::Constant(costs_.size(), kInfinity);
    for (Index b = 0; b < scales->size(); ++b) {
      const Block& block = blocks_.blocks[b];
      const Vector own = slopes(block.vectors);
      for (Index o = block.first_choice; o < block.end_choice; ++o) {
        if (!open_[o]) continue;
        const double square = blocks_.choices[o].subspace.transpose().lazyProduct(own).squaredNorm();
        prices[o] = (1 - kRoundingShare) * square / (*scales)[b];
      }
    }
    const Knapsack knapsack(blocks_, std::move(prices), most_added());
    least_costs_ = least_costs_.cwiseMax((knapsack.least_costs().array() + base).matrix());

    // A size that any step has closed stays closed.
    Vector open_limits = (least_costs_.array() <= limits.array()).select(limits.array() - base, -kInfinity);
    open_ = knapsack.choices_within(open_limits);
    if (std::find(open_.begin(), open_.end(), true) == open_.end()) break;
    Index size = 0;
    const auto reachable = knapsack.least_costs().array() < kInfinity;
    reachable.select(open_limits - knapsack.least_costs(), -kInfinity).maxCoeff(&size);

    const Indices chosen = knapsack.cheapest_choices(size);
    const double share = 2.0 / (step + 2);
    for (Index b = 0; b < length(chosen); ++b) {
      const Indices& vectors = blocks_.blocks[b].vectors;
      const Matrix& subspace = blocks_.choices[chosen[b]].subspace;
      const Vector w = subspace * (subspace.transpose() * slopes(vectors)) / (*scales)[b];
      u(vectors) = (1 - share) * u(vectors) + share * w;
    }
  }
  drops_ = price_drops();
}

Decisions BlockBound::decide(const Vector& limits) const {
  const std::vector<bool> within = drops_->choices_within(limits);
  const double highest = limits.maxCoeff();
  Decisions decisions;
  for (const Block& block : blocks_.blocks) {
    for (Index i = 0; i < length(block.terms); ++i) {
      bool kept = false;
      bool dropped = false;
      for (Index o = block.first_choice; o < block.end_choice; ++o) {
        if (within[o] && costs_[o] <= highest) (blocks_.choices[o].keeps(i) ? kept : dropped) = true;
      }
      if (!kept) decisions.excluded.push_back(block.terms[i]);
      if (kept && !dropped) decisions.required.push_back(block.terms[i]);
    }
  }
  return decisions;
}

// The block with the costliest open choice, and in it the last dependent column, which is the one that an
// exchange would take out.
int BlockBound::branching_term() const {
  int best = 0;
  double best_cost = -1;
  for (const Dependency& dependency : basis_.dependencies) {
    const int term = problem_.terms[problem_.places[dependency.column]];
    const auto holds_term = [&](const Block& block) { return contains(block.terms, term); };
    const Block& block = *std::find_if(blocks_.blocks.begin(), blocks_.blocks.end(), holds_term);
    for (Index o = block.first_choice; o < block.end_choice; ++o) {
      if (!open_[o] || costs_[o] < best_cost) continue;
      best = term;
      best_cost = costs_[o];
    }
  }
  return best;
}

}  // namespace leapfit::search

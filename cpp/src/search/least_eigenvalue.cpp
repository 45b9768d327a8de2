#include "search/least_eigenvalue.hpp"

#include <Eigen/Cholesky>
#include <random>
#include <utility>

#include "parallel.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

using Singles = Eigen::MatrixXf;

constexpr Index kPanelColumns = 256;
constexpr Index kStripColumns = 16;

Index panels_in(Index columns) { return (columns + kPanelColumns - 1) / kPanelColumns; }

Singles load_in_single_precision(const UnitColumns& unit, const Indices& columns, int threads) {
  Indices position(unit.count(), -1);
  for (Index i = 0; i < length(columns); ++i) position[columns[i]] = i;
  Singles singles(unit.rows(), length(columns));
  parallel_for((unit.count() + kStripColumns - 1) / kStripColumns, threads, [&] {
    return [&, strip = Matrix(unit.rows(), kStripColumns)](Index i) mutable {
      const Index first = i * kStripColumns;
      const Index width = std::min(kStripColumns, unit.count() - first);
      unit.load(first, strip.leftCols(width));
      for (Index j = 0; j < width; ++j) {
        if (position[first + j] >= 0) singles.col(position[first + j]) = strip.col(j).cast<float>();
      }
    };
  });
  return singles;
}

// The lower triangle of X'X, with the rest 0.
Singles lower_gram(const Singles& x, int threads, const StopToken& stop) {
  const Index panels = panels_in(x.cols());
  const auto panel = [&](Index i) {
    return x.middleCols(i * kPanelColumns, std::min(kPanelColumns, x.cols() - i * kPanelColumns));
  };
  Singles gram = Singles::Zero(x.cols(), x.cols());
  parallel_for(panels * panels, threads, [&] {
    return [&](Index task) {
      const Index i = task / panels;
      const Index j = task % panels;
      if (i < j || stop.requested()) return;
      auto block = gram.block(i * kPanelColumns, j * kPanelColumns, panel(i).cols(), panel(j).cols());
      block.noalias() = panel(i).transpose() * panel(j);
    };
  });
  gram.triangularView<Eigen::StrictlyUpper>().setZero();
  return gram;
}

// By the Lanczos method. The result is a little above the least eigenvalue.
double estimate_least_eigenvalue(const Singles& gram) {
  std::minstd_rand random;
  const auto draw = [&] {
    return static_cast<float>(random()) / static_cast<float>(std::minstd_rand::max()) - 0.5f;
  };
  Eigen::VectorXf vector = Eigen::VectorXf::NullaryExpr(gram.rows(), draw).eval().normalized();
  Eigen::VectorXf previous = Eigen::VectorXf::Zero(gram.rows());
  std::vector<double> diagonal;
  std::vector<double> beside{0};
  for (int step = 0; step < tuning::kLanczosSteps; ++step) {
    Eigen::VectorXf next = gram.selfadjointView<Eigen::Lower>() * vector;
    diagonal.push_back(next.dot(vector));
    next -= static_cast<float>(diagonal.back()) * vector + static_cast<float>(beside.back()) * previous;
    beside.push_back(next.norm());
    previous = std::exchange(vector, next.normalized());
  }

  // Bisection on whether the tridiagonal matrix, less a shift, has only positive pivots.
  constexpr int kBisections = 30;
  double low = 0;
  double high = 1;
  for (int step = 0; step < kBisections; ++step) {
    const double middle = (low + high) / 2;
    double pivot = 1;
    for (Index i = 0; i < length(diagonal) && pivot > 0; ++i)
      pivot = diagonal[i] - middle - beside[i] * beside[i] / pivot;
    (pivot > 0 ? low : high) = middle;
  }
  return low;
}

}  // namespace

double least_eigenvalue_bound(const UnitColumns& unit, const Indices& columns, int threads,
                              const StopToken& stop) {
  if (stop.requested()) return 0;
  const Singles gram = lower_gram(load_in_single_precision(unit, columns, threads), threads, stop);
  if (stop.requested()) return 0;
  // Covers the usual rounding of the products and of the factorization.
  const auto order = static_cast<double>(gram.rows());
  const double margin = 4 * std::numeric_limits<float>::epsilon() * (std::sqrt(order) * gram.norm() + order);

  double shift = tuning::kEigenvalueShare * estimate_least_eigenvalue(gram);
  for (int trial = 0; trial < tuning::kEigenvalueTrials && shift > 2 * margin && !stop.requested(); ++trial) {
    Singles shifted = gram;
    shifted.diagonal().array() -= static_cast<float>(shift);
    if (Eigen::LLT<Eigen::Ref<Singles>>(shifted).info() == Eigen::Success) return shift - margin;
    shift /= 2;
  }
  return 0;
}

}  // namespace leapfit::search

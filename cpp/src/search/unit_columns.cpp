#include "search/unit_columns.hpp"

#include "pages.hpp"
#include "parallel.hpp"

namespace leapfit::search {
namespace {

// A unit vector is rounded at this scale. By Cauchy-Schwarz, no sum of products of two can overflow 32 bits.
constexpr double kRoundingScale = 32767;

void round_unit_vectors(const double* values, Index count, std::int16_t* rounded) {
  // Truncation rounds to the nearest once the values are made positive, and it vectorizes.
  constexpr int kOffset = 1 << 16;
  for (Index i = 0; i < count; ++i) {
    rounded[i] =
        static_cast<std::int16_t>(static_cast<int>(values[i] * kRoundingScale + (kOffset + 0.5)) - kOffset);
  }
}

}  // namespace

UnitColumns::UnitColumns(const ScaledFactor& factor, int threads)
    : factor_(factor), response_(factor.rows()), rounded_(factor.rows(), factor.design()) {
  if (factor.factor.intercept) {
    ones_.resize(rows());
    factor.load(0, ones_);
    ones_.normalize();
  }
  load(factor.response(), response_);
  advise_huge_pages(rounded_.data(), rounded_.size() * sizeof(std::int16_t));
  factor.for_each_strip(factor.design(), threads, [&](Index first, MatrixOut strip) {
    load(first, strip);
    for (Index j = 0; j < strip.cols(); ++j)
      round_unit_vectors(strip.col(j).data(), rows(), rounded_.col(first + j).data());
  });
}

void UnitColumns::load(Index first, MatrixOut block) const {
  factor_.load(first, block);
  for (Index j = 0; j < block.cols(); ++j) {
    auto column = block.col(j);
    const double norm = factor_.centred_norms[first + j];
    if (first + j < factor_.design() ? factor_.is_constant(first + j) : norm == 0) {
      column.setZero();
    } else if (factor_.factor.intercept) {
      column = (column - ones_.dot(column) * ones_) * (1 / norm);
    } else {
      column *= 1 / norm;
    }
  }
}

UnitColumns::Probe::Probe(const UnitColumns& columns, const Vector& vector)
    : columns_(&columns), entries_(vector.size()) {
  const double norm = vector.norm();
  const Vector direction = vector.normalized();
  round_unit_vectors(direction.data(), direction.size(), entries_.data());
  scale_ = norm / (kRoundingScale * kRoundingScale);
  // Each entry of either vector moves by at most half a step.
  const double moved = std::sqrt(static_cast<double>(vector.size())) / (2 * kRoundingScale);
  error_ = norm * moved * (2 + moved);
}

double UnitColumns::Probe::product(Index column) const {
  const std::int16_t* own = columns_->rounded_.col(column).data();
  const Index rows = columns_->rounded_.rows();
  std::int32_t sum = 0;
  for (Index i = 0; i < rows; ++i) sum += own[i] * entries_[i];
  return sum * scale_;
}

}  // namespace leapfit::search

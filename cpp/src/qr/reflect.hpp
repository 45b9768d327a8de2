// One Householder reflection inside a factor, for reordering and deleting its columns.
#pragma once

#include <cmath>

#include "leapfit/types.hpp"

namespace leapfit {

// The length of a column once its trailing zeros are cut, but at least 1.
template <class Entries>
Index height_of(const Entries& column) {
  Index height = column.size();
  while (height > 1 && column[height - 1] == 0) --height;
  return height;
}

// Zeroes the first column of `block` below its first row, and applies the same reflection to the other
// columns. It reaches down only to the column's last nonzero, so a nearly triangular block costs little.
inline void reflect_first_column(MatrixOut block) {
  const Index tail = height_of(block.col(0)) - 1;
  if (tail == 0) return;
  auto v = block.col(0).segment(1, tail);
  const double first = block(0, 0);
  const double norm = -std::copysign(std::sqrt(first * first + v.squaredNorm()), first);
  const double head = first - norm;
  const double tau = 1 / (norm * head);
  for (Index j = 1; j < block.cols(); ++j) {
    auto below = block.col(j).segment(1, tail);
    const double step = tau * (head * block(0, j) + v.dot(below));
    block(0, j) += step * head;
    below += step * v;
  }
  block(0, 0) = norm;
  v.setZero();
}

}  // namespace leapfit

// Eigen, made safe for running out of memory. Include this in place of <Eigen/Core>.
//
// To resize a matrix, Eigen 5.0 frees its memory and then allocates. If that throws, the matrix keeps the old
// pointer, and its destructor frees it again. The overload below is the better match for those calls, and
// clears the pointer. It must be declared before Eigen's headers are read.
#pragma once

#include <cstddef>
#include <utility>

namespace Eigen::internal {
template <class T, bool Align>
void conditional_aligned_delete_auto(T*& data, std::ptrdiff_t size);
}

#include <Eigen/Core>

template <class T, bool Align>
void Eigen::internal::conditional_aligned_delete_auto(T*& data, std::ptrdiff_t size) {
  conditional_aligned_delete_auto<T, Align>(std::exchange(data, nullptr), static_cast<std::size_t>(size));
}

// Huge pages for large matrices, as NumPy asks for its arrays. Faulting in small ones can take longer than
// the work.
#pragma once

#include <cstdint>

#include "leapfit/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace leapfit {

// To be called before the memory is first touched.
inline void advise_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::uintptr_t kPage = 1 << 21;
  const std::uintptr_t skipped = kPage - reinterpret_cast<std::uintptr_t>(start) % kPage;
  if (bytes >= 2 * kPage) madvise(static_cast<char*>(start) + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
}

inline Matrix& resize_in_huge_pages(Matrix& matrix, Index rows, Index cols) {
  matrix.resize(rows, cols);
  advise_huge_pages(matrix.data(), matrix.size() * sizeof(double));
  return matrix;
}

}  // namespace leapfit

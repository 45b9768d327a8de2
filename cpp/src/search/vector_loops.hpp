// Loops over padded rows that several parts of the search share.
#pragma once

#include "search/buffer.hpp"
#include "simd.hpp"

namespace leapfit::search {

using namespace simd;

// Covers `width` entries in strips of at most Most vectors: body(first entry, vectors as a constant).
template <class T, int Most, class Body>
EIGEN_ALWAYS_INLINE void for_each_strip(int width, const Body& body) {
  constexpr int kCount = Lanes<T>::kCount;
  for (int first = 0; first < width; first += Most * kCount) {
    with_constant<Most>((width - first + kCount - 1) / kCount, [&](auto vectors) { body(first, vectors); });
  }
}

// out = the sum of weight(i) times row i, for i < count. Rows and `out` are padded to whole vectors.
template <class T, class Weight>
void combine_rows(const T* rows, Index stride, int count, int width, const Weight& weight, T* out) {
  constexpr int kCount = Lanes<T>::kCount;
  constexpr int kStripVectors = 6;  // their sums must fit in 16 registers
  for_each_strip<T, kStripVectors>(width, [&](int first, auto vectors) {
    // Even and odd rows have sums of their own, so that an addition need not wait for the last.
    Lanes<T> even[vectors];
    Lanes<T> odd[vectors];
    for (int v = 0; v < vectors; ++v) {
      even[v] = T{0};
      odd[v] = T{0};
    }
    const auto add_row = [&](Lanes<T>* sums, int i) {
      const Lanes<T> times = weight(i);
      for (int v = 0; v < vectors; ++v) {
        sums[v] = add_product(sums[v], times, load(rows + i * stride + first + v * kCount));
      }
    };
    for (int i = 1; i < count; i += 2) {
      add_row(even, i - 1);
      add_row(odd, i);
    }
    if (count % 2 == 1) add_row(even, count - 1);
    for (int v = 0; v < vectors; ++v) store(out + first + v * kCount, even[v] + odd[v]);
  });
}

// The position of the largest of `count` values, which are padded with smaller ones. It passes over NaNs, and
// gives the last position if there is nothing else.
inline int position_of_largest(const double* values, int count) {
  Doubles most = -kInfinity;
  for (int i = 0; i < count; i += kLanes) most = max(most, load(values + i));
  const double top = largest(most);
  int at = 0;
  while (at + 1 < count && values[at] != top) ++at;
  return at;
}

}  // namespace leapfit::search

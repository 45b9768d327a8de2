// A std::vector that starts on a cache line, so that no load of a vector register straddles two.
#pragma once

#include <new>
#include <vector>

#include "pages.hpp"
#include "simd.hpp"

namespace leapfit::search {

template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{simd::kCacheLineBytes};

  T* allocate(std::size_t count) {
    void* const start = ::operator new(count * sizeof(T), kAlignment);
    advise_huge_pages(start, count * sizeof(T));
    return static_cast<T*>(start);
  }
  void deallocate(T* start, std::size_t) { ::operator delete(start, kAlignment); }

  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>&) {}
  bool operator==(const AlignedAllocator&) const { return true; }
  bool operator!=(const AlignedAllocator&) const { return false; }
};

template <class T>
using Buffer = std::vector<T, AlignedAllocator<T>>;

}  // namespace leapfit::search

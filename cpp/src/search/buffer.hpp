// Storage that is aligned for vectors.
#pragma once

#include <new>
#include <vector>

#include "pages.hpp"

namespace leapfit::search {

template <class T>
struct Allocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  T* allocate(std::size_t count) {
    void* const start = ::operator new(count * sizeof(T), kAlignment);
    advise_huge_pages(start, count * sizeof(T));
    return static_cast<T*>(start);
  }
  void deallocate(T* start, std::size_t) { ::operator delete(start, kAlignment); }

  Allocator() = default;
  template <class U>
  Allocator(const Allocator<U>&) {}
  bool operator==(const Allocator&) const { return true; }
  bool operator!=(const Allocator&) const { return false; }
};

template <class T>
using Buffer = std::vector<T, Allocator<T>>;

}  // namespace leapfit::search

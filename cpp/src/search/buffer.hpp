// Storage that is aligned for vectors.
#pragma once

#include <cstdint>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace leapfit::search {

// Asks for huge pages, as NumPy does. A matrix of thousands of columns otherwise spends most of its time
// faulting.
template <class T>
struct Allocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  T* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    char* const start = static_cast<char*>(::operator new(bytes, kAlignment));
#ifdef MADV_HUGEPAGE
    constexpr std::uintptr_t kPage = 1 << 21;
    const std::uintptr_t skipped = kPage - reinterpret_cast<std::uintptr_t>(start) % kPage;
    if (bytes >= 2 * kPage) madvise(start + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
    return reinterpret_cast<T*>(start);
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

// A block of rows in cache, and passes over a table in such blocks.
#pragma once

#include <cassert>

#include "leapfit/table.hpp"
#include "parallel.hpp"
#include "simd.hpp"

namespace leapfit {

inline constexpr Index kBlockRows = 256;

// In estimates of flops, loading a value costs as much as multiplying it by this many more columns.
inline constexpr Index kOverheadColumns = 4;

inline Index blocks_in(Index rows) { return (rows + kBlockRows - 1) / kBlockRows; }

// Columns start on cache lines, an odd number of lines apart so that they do not compete for cache sets.
class Block {
 public:
  using View = Eigen::Map<Matrix, Eigen::Unaligned, Eigen::OuterStride<>>;

  Block(Index rows, Index cols)
      : cols_(cols),
        stride_(simd::round_up(std::min(rows, kBlockRows), kLine) | kLine),
        storage_(stride_ * cols + kLine) {}

  View top(Index rows) {
    assert(rows <= stride_);
    const auto offset = reinterpret_cast<std::uintptr_t>(storage_.data()) / sizeof(double) % kLine;
    return {storage_.data() + (kLine - offset), rows, cols_, Eigen::OuterStride<>(stride_)};
  }

 private:
  static constexpr int kLine = simd::kCacheLineBytes / sizeof(double);
  Index cols_;
  Index stride_;
  Vector storage_;
};

// Calls visit(first row, shifted rows) on each block of the table. Each thread has its own make_visit().
template <class MakeVisit>
void for_each_block(const Table& table, const double* shift, double flops_per_row, int threads,
                    const MakeVisit& make_visit) {
  threads = threads_for(table.rows * (flops_per_row + 2.0 * kOverheadColumns * table.cols()), threads);
  const Index blocks = blocks_in(table.rows);
  constexpr Index kTasksPerThread = 16;  // few, since long runs of rows suit the prefetcher
  const Index tasks = std::min(blocks, kTasksPerThread * threads);
  parallel_for(tasks, threads, [&] {
    return [&, block = Block(table.rows, table.cols()), visit = make_visit()](Index task) mutable {
      for (Index b = blocks * task / tasks; b < blocks * (task + 1) / tasks; ++b) {
        const Index first = b * kBlockRows;
        auto rows = block.top(std::min(kBlockRows, table.rows - first));
        table.load(first, shift, rows);
        visit(first, rows);
      }
    };
  });
}

}  // namespace leapfit

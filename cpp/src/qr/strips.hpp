// Many responses, taken a strip at a time, so that a block of rows stays in cache and threads have work even
// when rows are few.
#pragma once

#include "block.hpp"

namespace leapfit {

// Strips are wide enough that repeating the work on the design columns costs little.
inline Index strips_in(const Problem& problem) {
  constexpr Index kLeastResponses = 480;
  constexpr Index kLeastResponsesPerColumn = 8;
  const Index width = std::max(kLeastResponses, kLeastResponsesPerColumn * problem.design());
  return std::max<Index>(problem.responses / width, 1);
}

// The design columns and the responses from `first` on.
struct Strip {
  Problem problem;
  Index first;

  // The strip's entries of a vector that has one for each column of the whole problem, or none.
  Vector entries_of(const VectorIn& whole) const {
    if (whole.size() == 0) return {};
    Vector part(problem.table.cols());
    part << whole.head(problem.design()), whole.segment(problem.design() + first, problem.responses);
    return part;
  }
};

// Calls visit(strip, threads that it may use) on each strip.
template <class Visit>
void for_each_strip(const Problem& whole, int threads, const Visit& visit) {
  const Index strips = strips_in(whole);
  const Index design = whole.design();
  const Index responses = whole.responses;
  // Threads share out the strips if there are enough. Otherwise they all work on each strip in turn.
  const double flops = 2.0 * whole.table.rows * (design + kOverheadColumns) * responses;
  const int across = strips < 2 * threads ? 1 : threads_for(flops, threads);
  parallel_for(strips, across, [&] {
    return [&](Index strip) {
      const Index first = responses * strip / strips;
      const Index end = responses * (strip + 1) / strips;
      const auto columns = whole.table.columns.begin();
      Table table{whole.table.rows, {columns, columns + design}, whole.table.order, whole.table.offset};
      table.columns.insert(table.columns.end(), columns + design + first, columns + design + end);
      visit(Strip{{std::move(table), end - first, whole.intercept, whole.weights}, first}, threads / across);
    };
  });
}

}  // namespace leapfit

// Threads that live for one call. With no pool, there is nothing to go wrong after fork().
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <system_error>

#include "leapfit/types.hpp"

namespace leapfit {

// How many threads repay their start on a job of this many flops.
inline int threads_for(double flops, int most) {
  constexpr double kFlopsPerThread = 3e6;
  return static_cast<int>(std::clamp(flops / kFlopsPerThread, 1.0, static_cast<double>(most)));
}

// Runs work(worker) on the caller as worker 0 and on up to threads - 1 others, and passes on any exception.
// The system may refuse a thread, so workers must share out the job as they go.
template <class Work>
void run_workers(Index threads, const Work& work) {
  std::vector<std::future<void>> others;
  try {
    for (int worker = 1; worker < threads; ++worker) {
      others.push_back(std::async(std::launch::async, std::cref(work), worker));
    }
  } catch (const std::system_error&) {
  }
  work(0);
  for (auto& other : others) other.get();
}

// Calls task(i) for each i < count, in order of starting. Each thread has its own task = make_task().
template <class MakeTask>
void parallel_for(Index count, int threads, const MakeTask& make_task) {
  std::atomic<Index> next{0};
  run_workers(std::min<Index>(threads, count), [&](int) {
    auto task = make_task();
    for (Index i = next++; i < count; i = next++) task(i);
  });
}

}  // namespace leapfit

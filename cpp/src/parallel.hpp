// The one place that starts threads.
//
// A helper thread ends a fifth of a millisecond after its last work. That is long enough to serve each pass
// of a call, and calls in a loop, without starting again. No call waits for an idle thread, so fork() is
// safe.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <mutex>

#include "leapfit/types.hpp"

namespace leapfit {

// How many threads repay their start on a job of this many flops.
inline int threads_for(double flops, int most) {
  constexpr double kFlopsPerThread = 8e5;
  return static_cast<int>(std::clamp(flops / kFlopsPerThread, 1.0, static_cast<double>(most)));
}

// One piece of work, run by the caller and by the helpers that it recruits. A helper may come late or never,
// so they must share out the work as they go.
class ThreadTeam {
 public:
  explicit ThreadTeam(const std::function<void()>& work) : job_{&work} {}

  // The caller may do this once, before `run` or from inside the work.
  void recruit(Index helpers);
  // Does the work, waits for the helpers, and passes on any exception.
  void run();

  struct Job {
    const std::function<void()>* work = nullptr;
    std::atomic<int> unfinished{0};  // the helpers that have it or may still take it
    std::exception_ptr error{};
    std::mutex error_mutex{};

    void run();
  };
  struct Mailbox;

 private:
  Job job_;
  std::vector<Mailbox*> posted_;
};

// Runs `work` on a team of up to `threads`.
void run_on_threads(Index threads, const std::function<void()>& work);

// One turn, counted from 0, of a loop that waits for another thread. The early turns only yield, since most
// waits are shorter than waking from sleep would be.
void wait_briefly(int turn);

// Calls task(i) for each i < count, in order of starting. Each thread has its own task = make_task().
template <class MakeTask>
void parallel_for(Index count, int threads, const MakeTask& make_task) {
  std::atomic<Index> next{0};
  const auto work = [&] {
    auto task = make_task();
    while (true) {
      const Index i = next.fetch_add(1);
      if (i >= count) return;
      task(i);
    }
  };
  if (threads > 1 && count > 1) {
    run_on_threads(std::min<Index>(threads, count), work);
  } else {
    work();
  }
}

}  // namespace leapfit

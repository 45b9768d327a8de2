// The parts of the search that remain, the threads that take them, and the clock.
#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "search/node.hpp"

namespace leapfit::search {

// The subsets of sizes lo to hi that hold the fixed terms and some of the free ones.
struct Task {
  Terms fixed, free;
  int lo, hi;
  double floor = 0;                    // on the length of their residuals
  bool wary = false;                   // the Gram tree met ties or rounding here
  std::shared_ptr<const Node> node{};  // the same subsets, ready for the Gram tree
};

// Decides when to stop. Only the thread that made it calls the caller back.
class Watch {
 public:
  explicit Watch(const SearchOptions& options) : options_(options) {}

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  // Costs a look at the clock.
  bool expired();
  // Whether the first models have had their share of the time, which leaves some for proving bounds.
  bool seeding_expired() { return expired() || seconds() > kSeedingShare * options_.time_limit; }
  // Whether the grace for wrapping up has passed too.
  bool overdue() { return expired() && seconds() > expired_at_ + 0.03; }

  std::atomic<std::int64_t> nodes{0};
  Index sizes = 0;
  std::function<Index()> count_open_sizes;

 private:
  static constexpr double kSeedingShare = 0.7;
  using Clock = std::chrono::steady_clock;
  const SearchOptions& options_;
  const Clock::time_point start_ = Clock::now();
  const std::thread::id caller_ = std::this_thread::get_id();
  double next_call_ = 0.05;
  std::atomic<double> expired_at_{kInfinity};
};

class Pool {
 public:
  // work(worker) takes tasks until there are none. The search also stops once `abandon` says so.
  Pool(Watch& watch, int threads, std::function<bool()> abandon);
  void run(const std::function<void(int)>& work);

  void push(Task task);
  // Ends the worker's last task and waits for another. Nothing comes back once the search is over.
  std::optional<Task> take(int worker);

  // To be called often. It also starts the other threads, once the search has lasted long enough to need
  // them.
  bool stopping();
  void close() { closed_ = true; }
  bool hungry() const { return hunger_.load(std::memory_order_relaxed) > 0; }
  void note_open_sizes(int worker, int lo, int hi);

  // After `run`: what a stop left undone.
  const std::vector<Task>& remaining() const { return tasks_; }

 private:
  Index count_open_sizes();

  Watch& watch_;
  const int threads_;
  const std::function<bool()> abandon_;
  const double start_;
  std::function<void(int)> work_;
  std::vector<std::future<void>> others_;
  std::atomic<bool> started_{false}, closed_{false};

  std::mutex mutex_;
  std::vector<Task> tasks_;
  struct Worker {
    bool busy = false;
    int lo = 0, hi = -1;
  };
  std::vector<Worker> workers_;
  std::atomic<int> unfinished_{0}, queued_{0};
  alignas(64) std::atomic<int> hunger_{0};  // waiting workers, less queued tasks
};

}  // namespace leapfit::search

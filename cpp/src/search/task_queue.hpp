// The parts of the search that remain, shared between its threads.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "search/node.hpp"

namespace leapfit::search {

// The subsets of sizes lo to hi that hold the fixed terms and some of the free ones.
struct Task {
  Terms fixed;
  Terms free;  // sorted
  int lo;
  int hi;
  double lower_bound = 0;              // on the norms of their residuals
  bool needs_qr = false;               // the tree met ties or rounding here
  bool is_root = false;                // it has every subset of its sizes
  bool past_ridge_bound = false;       // that bound has done what it can here
  double ridge_work_before = 0;        // of its worker, when its last term was fixed
  std::shared_ptr<const Node> node{};  // the same subsets, ready for the tree

  bool open() const { return lo <= hi; }
};

// A flag for each size up to the largest that a task has open.
std::vector<bool> open_sizes(const std::vector<Task>& tasks);

class TaskQueue {
 public:
  // The last task is taken first.
  TaskQueue(std::vector<Task> tasks, int threads, const StopToken& stop);

  // Gives a thread its number.
  int enrol() { return enrolled_++; }

  void push(Task task);
  // Ends the thread's last task and waits for another. Nothing comes back once the search is over or stopped.
  std::optional<Task> take(int thread);
  bool has_idle_thread() const { return idle_.load(std::memory_order_relaxed) > 0; }

  // For progress reports.
  void note_open_sizes(int thread, int lo, int hi);
  std::vector<bool> open_sizes() const;

  // Once the threads have ended: what a stop left undone.
  std::vector<Task> take_remaining() { return std::move(tasks_); }

 private:
  struct ThreadState {
    bool busy = false;
    int lo = 0;
    int hi = -1;
  };

  const StopToken& stop_;
  mutable std::mutex mutex_;
  std::vector<Task> tasks_;
  std::vector<ThreadState> threads_;
  std::atomic<int> enrolled_{0};
  std::atomic<int> queued_;
  std::atomic<int> unfinished_;
  alignas(64) std::atomic<int> idle_;  // waiting threads, less queued tasks
};

}  // namespace leapfit::search

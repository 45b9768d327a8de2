#include "search/task_queue.hpp"

#include "parallel.hpp"

namespace leapfit::search {
namespace {

void mark_open(int lo, int hi, std::vector<bool>& open) {
  if (hi >= length(open)) open.resize(hi + 1);
  for (int size = lo; size <= hi; ++size) open[size] = true;
}

}  // namespace

std::vector<bool> open_sizes(const std::vector<Task>& tasks) {
  std::vector<bool> open;
  for (const Task& task : tasks) mark_open(task.lo, task.hi, open);
  return open;
}

TaskQueue::TaskQueue(std::vector<Task> tasks, int threads, const StopToken& stop)
    : stop_(stop),
      tasks_(std::move(tasks)),
      threads_(threads),
      queued_(static_cast<int>(tasks_.size())),
      unfinished_(queued_.load()),
      idle_(-queued_) {}

void TaskQueue::push(Task task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  ++unfinished_;
  ++queued_;
  --idle_;
}

std::optional<Task> TaskQueue::take(int thread) {
  if (threads_[thread].busy) --unfinished_;
  note_open_sizes(thread, 0, -1);
  ++idle_;
  for (int turn = 0; unfinished_ > 0 && !stop_.requested(); ++turn) {
    if (queued_ == 0) {
      wait_briefly(turn);
      continue;
    }
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) continue;
    Task task = std::move(tasks_.back());
    tasks_.pop_back();
    --queued_;
    threads_[thread] = {true, task.lo, task.hi};
    return task;
  }
  return std::nullopt;
}

void TaskQueue::note_open_sizes(int thread, int lo, int hi) {
  const std::lock_guard lock(mutex_);
  threads_[thread].lo = lo;
  threads_[thread].hi = hi;
}

std::vector<bool> TaskQueue::open_sizes() const {
  const std::lock_guard lock(mutex_);
  std::vector<bool> open = search::open_sizes(tasks_);
  for (const ThreadState& thread : threads_) mark_open(thread.lo, thread.hi, open);
  return open;
}

}  // namespace leapfit::search

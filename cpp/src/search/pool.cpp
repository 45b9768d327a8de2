#include "search/pool.hpp"

#include <algorithm>
#include <system_error>

#include "parallel.hpp"

namespace leapfit::search {

bool Watch::expired() {
  if (expired_at_ < kInfinity) return true;
  const double now = seconds();
  if (now >= options_.time_limit) return expired_at_ = options_.time_limit, true;
  if (options_.keep_going && std::this_thread::get_id() == caller_ && now >= next_call_) {
    const Index proved = count_open_sizes ? sizes - count_open_sizes() : 0;
    if (!options_.keep_going({now, nodes, proved, sizes})) expired_at_ = now;
    next_call_ = seconds() + 0.05;
  }
  return expired_at_ < kInfinity;
}

Pool::Pool(Watch& watch, int threads, std::function<bool()> abandon)
    : watch_(watch),
      threads_(threads),
      abandon_(std::move(abandon)),
      start_(watch.seconds()),
      workers_(threads) {}

void Pool::run(const std::function<void(int)>& work) {
  work_ = [&](int worker) {
    try {
      work(worker);
    } catch (...) {
      close();
      throw;
    }
  };
  watch_.count_open_sizes = [this] { return count_open_sizes(); };
  auto own = std::async(std::launch::deferred, work_, 0);
  own.wait();
  for (auto& other : others_) other.wait();
  watch_.count_open_sizes = nullptr;
  own.get();
  for (auto& other : others_) other.get();
}

bool Pool::stopping() {
  constexpr double kAlone = 1e-4;  // seconds: a few times what a thread costs to start
  // Not before worker 0 has taken the first task, since the floors that it writes must be those of the root.
  if (!started_ && threads_ > 1 && workers_[0].busy && watch_.seconds() > start_ + kAlone) {
    started_ = true;
    others_.reserve(threads_);  // a future that could not be stored would wait for its thread for ever
    try {
      for (int worker = 1; worker < threads_; ++worker)
        others_.push_back(std::async(std::launch::async, work_, worker));
    } catch (const std::system_error&) {  // the threads that did start share out the work
    }
  }
  return closed_ || watch_.expired() || abandon_();
}

void Pool::push(Task task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  ++unfinished_, ++queued_, --hunger_;
}

std::optional<Task> Pool::take(int worker) {
  Worker& self = workers_[worker];
  if (self.busy) --unfinished_;
  note_open_sizes(worker, 0, -1);
  ++hunger_;
  for (int turn = 0; unfinished_ > 0 && !stopping(); ++turn) {
    if (queued_ > 0) {
      const std::lock_guard lock(mutex_);
      if (tasks_.empty()) continue;
      Task task = std::move(tasks_.back());
      tasks_.pop_back(), --queued_;
      self = {true, task.lo, task.hi};
      return task;
    }
    wait_briefly(turn);
  }
  return std::nullopt;
}

void Pool::note_open_sizes(int worker, int lo, int hi) {
  const std::lock_guard lock(mutex_);
  workers_[worker].lo = lo, workers_[worker].hi = hi;
}

Index Pool::count_open_sizes() {
  const std::lock_guard lock(mutex_);
  std::vector<bool> open;
  const auto mark = [&](const auto& range) {
    if (range.hi >= length(open)) open.resize(range.hi + 1);
    for (int size = range.lo; size <= range.hi; ++size) open[size] = true;
  };
  std::for_each(tasks_.begin(), tasks_.end(), mark);
  std::for_each(workers_.begin(), workers_.end(), mark);
  return std::count(open.begin(), open.end(), true);
}

}  // namespace leapfit::search

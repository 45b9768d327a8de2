#include "search/proof.hpp"

#include <algorithm>

#include "parallel.hpp"
#include "search/local_search.hpp"
#include "search/tuning.hpp"
#include "search/worker.hpp"

namespace leapfit::search {
namespace {

// Moves the sizes up to `hi` out of the tasks.
std::vector<Task> split_off(std::vector<Task>& tasks, int hi) {
  std::vector<Task> lower;
  std::vector<Task> upper;
  for (Task& task : tasks) {
    if (task.hi > hi) {
      upper.push_back(task);
      upper.back().lo = std::max(task.lo, hi + 1);
    }
    task.hi = std::min(task.hi, hi);
    if (task.open()) lower.push_back(std::move(task));
  }
  tasks = std::move(upper);
  return lower;
}

}  // namespace

Proof::Proof(const SearchSpace& space, Incumbents& incumbents, Deadline& deadline, int threads)
    : space_(space),
      incumbents_(incumbents),
      deadline_(deadline),
      threads_(threads),
      root_bounds_(space.most_size + 1, 0) {
  Task root{space.rules.forced(), space.free, space.least_size, space.most_size, space.least_norm};
  root.is_root = true;
  // The ridge bound, with the response itself for a residual, holds before any work is done.
  if (space.factor.has_ridge()) {
    int widest = 1;
    for (int term = 0; term < space.rules.count(); ++term) widest = std::max(widest, space.rules.width(term));
    for (int size = 0; size <= space.most_size; ++size) {
      const double share = space.options.ridge / (space.options.ridge + static_cast<double>(size) * widest);
      root_bounds_[size] = space.factor.centred_norms[space.factor.response()] > 0 ? std::sqrt(share) : 0;
    }
  }
  if (root.open()) tasks_.push_back(std::move(root));
}

bool Proof::must_end() const { return deadline_.passed() || (threads_ > 1 && incumbents_.order_dependent()); }

void Proof::run() {
  const SearchOptions& options = space_.options;
  if (options.method != Method::exhaustive || options.time_limit == kInfinity) {
    run_sizes(space_.most_size, kInfinity);
    return;
  }
  // Most searches end well within their limit. The others should leave as much proved, and models as good, as
  // they can.
  if (run_sizes(space_.most_size, deadline_.seconds() + deadline_.share(tuning::kSeveralSizesShare))) return;
  if (must_end()) return;
  restart_at_random(space_, incumbents_, deadline_, open_sizes(tasks_));
  if (space_.by_criterion()) {
    run_sizes(space_.most_size, kInfinity);
  } else {
    run_small_sizes_first();
  }
}

// Sizes that cost about the same share most of their work, so they are searched together.
void Proof::run_small_sizes_first() {
  int width = 1;
  double last_seconds_per_size = 0;
  while (!tasks_.empty() && !must_end()) {
    const std::vector<bool> open = open_sizes(tasks_);
    const int lo = static_cast<int>(std::find(open.begin(), open.end(), true) - open.begin());
    const double start = deadline_.seconds();
    const double expected = std::pow(tuning::kSlowGrowth, width) * width * last_seconds_per_size;
    const double allowed = std::max(expected, deadline_.share(tuning::kSeveralSizesShare));
    const bool finished = run_sizes(lo + width - 1, width == 1 ? kInfinity : start + allowed);
    const double seconds = deadline_.seconds() - start;
    last_seconds_per_size = seconds / width;
    width = finished && seconds < expected ? std::min(2 * width, tuning::kSizesPerSubtree) : 1;
  }
}

// Searches the open sizes up to `hi`, until the search has lasted `until` seconds. Returns whether it closed
// them all.
bool Proof::run_sizes(int hi, double until) {
  const double recruit_at = deadline_.seconds() + tuning::kSecondsBeforeThreads;
  const std::thread::id caller = std::this_thread::get_id();
  std::function<void()> work;
  ThreadTeam team(work);
  bool recruited = threads_ == 1;
  const StopToken stop([&] {
    if (std::this_thread::get_id() == caller && !recruited && deadline_.seconds() > recruit_at) {
      recruited = true;
      team.recruit(threads_ - 1);
    }
    return deadline_.passed(until) || (threads_ > 1 && incumbents_.order_dependent());
  });

  TaskQueue queue(split_off(tasks_, hi), threads_, stop);
  const Shared shared{space_, incumbents_, queue, deadline_, stop, root_bounds_};
  work = [&] {
    try {
      std::make_unique<Worker>(shared)->run();
    } catch (...) {
      stop.request();
      throw;
    }
  };
  deadline_.count_open_sizes = [&] {
    const std::vector<bool> running = queue.open_sizes();
    const std::vector<bool> waiting = open_sizes(tasks_);
    return std::count(running.begin(), running.end(), true) +
           std::count(waiting.begin(), waiting.end(), true);
  };
  team.run();

  std::vector<Task> left = queue.take_remaining();
  const bool finished = left.empty();
  for (Task& task : left) {
    task.node.reset();  // its sizes may be split
    if (task.open()) tasks_.push_back(std::move(task));
  }
  deadline_.count_open_sizes = [open = open_sizes(tasks_)] {
    return std::count(open.begin(), open.end(), true);
  };
  return finished;
}

std::vector<double> Proof::lower_bounds() const {
  std::vector<double> bounds(root_bounds_.size(), kInfinity);
  const auto lower_to = [&](int size, double bound) {
    bounds[size] = std::min(bounds[size], std::max(bound, root_bounds_[size]));
  };
  for (const Task& task : tasks_) {
    for (int size = task.lo; size <= task.hi; ++size) lower_to(size, task.lower_bound);
  }
  if (space_.options.gap > 0) {
    for (int size = 0; size < length(bounds); ++size) lower_to(size, incumbents_.cutoff(size));
  }
  return bounds;
}

}  // namespace leapfit::search

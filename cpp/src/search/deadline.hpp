// The search's clock. It keeps the time limit, and reports progress to the caller, who may end the search.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "leapfit/search.hpp"

namespace leapfit::search {

class Deadline {
 public:
  explicit Deadline(const SearchOptions& options) : options_(options) {}

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  // This share of the time limit, in seconds.
  double share(double fraction) const { return fraction * options_.time_limit; }

  // Whether the search must end, or has lasted `until` seconds. It costs a look at the clock. On the thread
  // that made the deadline, it also reports progress when that is due.
  bool passed(double until = kInfinity) {
    const double now = seconds();
    if (now >= options_.time_limit) ended_at_ = std::min(ended_at_.load(), options_.time_limit);
    if (ended_at_ == kInfinity && options_.keep_going && std::this_thread::get_id() == caller_ &&
        now >= next_report_) {
      const Index proved = count_open_sizes ? sizes - count_open_sizes() : 0;
      if (!options_.keep_going({now, nodes, proved, sizes})) ended_at_ = now;
      next_report_ = seconds() + kSecondsBetweenReports;
    }
    return ended_at_ < kInfinity || now >= until;
  }

  // Whether the time for wrapping up has passed too.
  bool overdue() { return passed() && seconds() > ended_at_ + kSecondsToWrapUp; }

  // What progress reports say.
  std::atomic<std::int64_t> nodes{0};
  Index sizes = 0;
  std::function<Index()> count_open_sizes;

 private:
  static constexpr double kSecondsBetweenReports = 0.05;
  static constexpr double kSecondsToWrapUp = 0.03;
  using Clock = std::chrono::steady_clock;

  const SearchOptions& options_;
  const Clock::time_point start_ = Clock::now();
  const std::thread::id caller_ = std::this_thread::get_id();
  double next_report_ = kSecondsBetweenReports;
  std::atomic<double> ended_at_{kInfinity};
};

}  // namespace leapfit::search

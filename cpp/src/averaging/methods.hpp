// The two ways to an average, and the clock that they share.
#pragma once

#include <chrono>
#include <optional>
#include <thread>

#include "averaging/model_space.hpp"
#include "leapfit/stop_token.hpp"

namespace leapfit::averaging {

// Keeps the time limit, and reports progress on the thread that made it.
class Watch {
 public:
  explicit Watch(const AverageOptions& options) : options_(options) {}

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  // Calls task(i) for each i < count as parallel_for does, and goes on reporting until all have ended.
  void run(Index count, int threads, const std::function<std::function<void(Index)>()>& make_task) const;

  const StopToken stop{[this] { return must_stop(); }};
  std::atomic<std::int64_t> models{0};
  double error = 1;

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double kSecondsBetweenReports = 0.05;

  bool must_stop();

  const AverageOptions& options_;
  const Clock::time_point start_ = Clock::now();
  const std::thread::id caller_ = std::this_thread::get_id();
  double next_report_ = kSecondsBetweenReports;
};

// `start` is a heavy candidate. With `may_give_up`, there is no result if the sum would take long.
std::optional<Average> sum_exactly(const ModelSpace& space, const TopModels::Model& start, bool may_give_up,
                                   Watch& watch);
Average sample(const ModelSpace& space, const TopModels::Model& start, Watch& watch);

// The tally of one candidate.
Tally tally_of(const ModelSpace& space, const Terms& terms);

}  // namespace leapfit::averaging

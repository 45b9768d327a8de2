#include "averaging/methods.hpp"
#include "averaging/walker.hpp"
#include "parallel.hpp"

namespace leapfit {
namespace averaging {
namespace {

// A heavy candidate, found by taking the best flip while any gains.
TopModels::Model climb(const ModelSpace& space, const StopToken& stop) {
  constexpr double kLeastGain = 1e-3;
  Walker walker(space);
  walker.reset(space.rules.forced());
  if (walker.state().log_weight == -kInfinity) {
    throw std::invalid_argument(
        "no model has any weight: there are too few rows to leave a residual degree of freedom");
  }
  for (Index step = 0; step < 2 * space.max_size && !stop.requested(); ++step) {
    int best_term = -1;
    Walker::State best = walker.state();
    for (const int term : space.rules.free()) {
      const Walker::State next = walker.neighbour(term);
      if (!next.candidate || !(next.log_weight > best.log_weight + kLeastGain)) continue;
      best = next;
      best_term = term;
    }
    if (best_term < 0) break;
    walker.flip(best_term, best);
  }
  return {walker.terms(), walker.state().log_weight, 1};
}

}  // namespace

bool Watch::must_stop() {
  const double now = seconds();
  if (now >= options_.time_limit) return true;
  if (!options_.keep_going || std::this_thread::get_id() != caller_ || now < next_report_) return false;
  const bool keep_going = options_.keep_going({now, models, error});
  next_report_ = seconds() + kSecondsBetweenReports;
  return !keep_going;
}

void Watch::run(Index count, int threads,
                const std::function<std::function<void(Index)>()>& make_task) const {
  std::atomic<Index> next{0};
  std::atomic<int> working{0};
  run_on_threads(std::min<Index>(threads, count), [&] {
    ++working;
    try {
      const std::function<void(Index)> task = make_task();
      for (Index i = next++; i < count; i = next++) task(i);
    } catch (...) {
      stop.request();
      --working;
      throw;
    }
    --working;
    if (std::this_thread::get_id() != caller_) return;
    for (int turn = 0; working > 0 && !stop.requested(); ++turn) wait_briefly(turn);
  });
}

Tally tally_of(const ModelSpace& space, const Terms& terms) {
  Walker walker(space);
  walker.reset(terms);
  return walker.tally();
}

}  // namespace averaging

Average average_subsets(const Factor& factor, const VectorIn& tolerance, const AverageOptions& options) {
  averaging::Watch watch(options);
  const averaging::ModelSpace space(factor, tolerance, options);
  const auto start = averaging::climb(space, watch.stop);
  if (options.method != AverageMethod::sample) {
    auto average = sum_exactly(space, start, options.method == AverageMethod::automatic, watch);
    if (average) return std::move(*average);
  }
  return sample(space, start, watch);
}

}  // namespace leapfit

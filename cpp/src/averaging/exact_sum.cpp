// The exact sum. Each pass lowers the threshold below which subtrees are left out, and adds the models that
// earlier passes did not reach. Tasks and thresholds depend on the data alone, and tasks merge in order.
#include "averaging/methods.hpp"
#include "averaging/term_tree.hpp"
#include "parallel.hpp"

namespace leapfit::averaging {
namespace {

constexpr double kLogModelsInSmallTask = 11.1;  // a subtree of 2^16 models is not split
constexpr Index kMostTasks = 256;
constexpr double kLogSmallSum = 14;      // up to 2^20 models are summed without a threshold
constexpr double kAimBelowTarget = 0.2;  // in log error, so that a pass seldom just misses
constexpr double kLargestLogStep = 7;    // of the threshold from one pass to the next
constexpr double kLeastLogStep = 0.3;
constexpr double kUsualSlope = 0.5;           // of log error against log threshold
constexpr double kLogNegligibleShare = -28;   // lighter top models need not be found
constexpr double kAffordableWork = 2e9;       // some seconds
constexpr double kAffordableFirstPass = 4e7;  // later passes cost many times as much
constexpr double kWorkToJudgeBy = 2e7;

struct SumTask {
  Subtree subtree;
  TermTree::Plan plan;
  Tally tally;
  double log_omitted;
  double log_largest_omitted;
};

class ExactSum {
 public:
  ExactSum(const ModelSpace& space, bool may_give_up, Watch& watch)
      : space_(space),
        watch_(watch),
        may_give_up_(may_give_up),
        top_(space.options.top_count),
        total_(space.empty_tally()) {}

  std::optional<Average> run(const TopModels::Model& start) {
    if (may_give_up_ && is_too_wide()) return std::nullopt;
    make_tasks();
    const double max_error = space_.options.max_error;
    const double log_target = std::log(max_error / (1 - max_error));
    const bool whole = max_error == 0 || log_models(root()) <= kLogSmallSum;
    double log_threshold = whole ? -kInfinity : start.log_weight;
    double earlier_log_ratio = kInfinity;
    if (log_models(root()) > std::log(kAffordableWork)) budget_ = kAffordableFirstPass;
    while (true) {
      run_pass(log_threshold);
      if (is_over_budget(0) && !watch_.stop.requested()) return std::nullopt;
      budget_ = kAffordableWork;
      const double log_ratio = log_omitted_ - total_.log_weight;
      // A top model may hide in any subtree that is heavier than the lightest of them.
      const double log_for_top = std::max(top_.cutoff(), total_.log_weight + kLogNegligibleShare);
      if (log_ratio <= log_target && log_largest_omitted_ <= log_for_top) return result(start, true);
      if (watch_.stop.requested()) return result(start, false);
      if (looks_unaffordable(log_ratio - log_target)) return std::nullopt;

      double slope = (earlier_log_ratio - log_ratio) / (log_earlier_threshold_ - log_threshold);
      slope = std::isfinite(slope) ? std::clamp(slope, kUsualSlope / 2, 1.0) : kUsualSlope;
      const double step =
          std::max((log_ratio - log_target + kAimBelowTarget) / slope, log_threshold - log_for_top);
      earlier_log_ratio = log_ratio;
      log_earlier_threshold_ = log_threshold;
      // Far from the target the slope is not known well, so go only half of the way.
      const double taken = step > kLargestLogStep / 2 ? std::min(step / 2, kLargestLogStep) : step;
      log_threshold = std::min(log_threshold - std::max(taken, kLeastLogStep), log_largest_omitted_);
    }
  }

 private:
  Subtree root() const { return {space_.rules.forced(), space_.rules.free()}; }

  double log_models(const Subtree& subtree) const {
    return log_subset_count(length(subtree.free), space_.max_size - length(subtree.fixed));
  }

  // Splits the subtree with the highest ceiling, until there are enough.
  void make_tasks() {
    TermTree tree(space_);
    std::vector<double> priorities;
    const auto add_task = [&](Subtree subtree) {
      std::int64_t work = 0;
      const TermTree::Plan plan = tree.plan_for(subtree, work);
      const double least = plan.by_gram ? kLogModelsInSmallTask : kLogModelsInSmallTask / 2;
      priorities.push_back(plan.branch >= 0 && log_models(subtree) > least ? plan.log_ceiling : -kInfinity);
      tasks_.push_back({std::move(subtree), plan, space_.empty_tally(), plan.log_ceiling, plan.log_ceiling});
    };
    add_task(root());
    while (length(tasks_) < kMostTasks && !watch_.stop.requested()) {
      const Index next = std::max_element(priorities.begin(), priorities.end()) - priorities.begin();
      if (priorities[next] == -kInfinity) break;
      SumTask task = std::move(tasks_[next]);
      tasks_.erase(tasks_.begin() + next);
      priorities.erase(priorities.begin() + next);
      add_task(tree.split(task.subtree, task.plan));
      add_task(std::move(task.subtree));
    }
  }

  // Where the columns could fit the rows, ceilings are weak and nearly every model needs a fit.
  bool is_too_wide() const {
    const Subtree all = root();
    const Index columns = length(space_.rules.widest_columns(joined(all.fixed, all.free)));
    return columns >= space_.scaled.factor.nobs && !space_.rules.hierarchical() &&
           log_models(all) > std::log(kAffordableWork / kWorkOfFit);
  }

  bool is_over_budget(std::int64_t more_work) const {
    return may_give_up_ && (static_cast<double>(work_ + more_work) > budget_ ||
                            watch_.seconds() > space_.options.time_limit / 2);
  }

  // Work grows at least as the inverse root of the error, until it is that of summing every model.
  bool looks_unaffordable(double log_excess) const {
    const double work = static_cast<double>(work_);
    if (!may_give_up_ || work < kWorkToJudgeBy) return false;
    return std::min(std::log(work) + log_excess / 2, log_models(root())) > std::log(kAffordableWork);
  }

  void run_pass(double log_threshold) {
    struct Worker {
      Worker(const ModelSpace& space, std::function<bool()> poll, double threshold, double earlier)
          : tree(space),
            stop(std::move(poll)),
            pass{threshold, earlier, stop, TopModels(space.options.top_count)} {}
      TermTree tree;
      StopToken stop;
      Pass pass;
    };
    std::vector<std::unique_ptr<Worker>> workers;
    std::mutex mutex;
    watch_.run(length(tasks_), space_.options.threads, [&]() -> std::function<void(Index)> {
      const std::lock_guard<std::mutex> lock(mutex);
      const auto own = std::make_shared<Worker*>();
      const auto poll = [this, own] { return watch_.stop.requested() || is_over_budget((*own)->pass.work); };
      workers.push_back(std::make_unique<Worker>(space_, poll, log_threshold, log_earlier_threshold_));
      *own = workers.back().get();
      return [this, own](Index i) { run_task(tasks_[i], (*own)->tree, (*own)->pass); };
    });
    for (const auto& worker : workers) top_.merge(worker->pass.top);

    total_ = space_.empty_tally();
    log_omitted_ = log_largest_omitted_ = -kInfinity;
    for (const SumTask& task : tasks_) {
      total_.merge(task.tally);
      log_omitted_ = log_sum(log_omitted_, task.log_omitted);
      log_largest_omitted_ = std::max(log_largest_omitted_, task.log_largest_omitted);
    }
    watch_.error = total_.log_weight == -kInfinity ? 1 : 1 / (1 + std::exp(total_.log_weight - log_omitted_));
  }

  void run_task(SumTask& task, TermTree& tree, Pass& pass) {
    if (task.log_largest_omitted < pass.log_threshold || task.log_omitted == -kInfinity || pass.stopped)
      return;
    pass.log_omitted = pass.log_largest_omitted = -kInfinity;
    pass.models = pass.work = pass.next_stop_check = 0;
    tree.add(task.subtree, task.tally, pass);
    // A pass that was stopped counts as omitted some models that an earlier one has summed.
    task.log_omitted = std::min(task.log_omitted, pass.log_omitted);
    task.log_largest_omitted = std::min(task.log_largest_omitted, pass.log_largest_omitted);
    watch_.models += pass.models;
    work_ += pass.work;
  }

  Average result(const TopModels::Model& start, bool finished) {
    if (total_.log_weight == -kInfinity) {  // it was stopped before it reached any model
      total_ = tally_of(space_, start.terms);
      top_.offer(start.terms, total_.log_weight);
      watch_.models = 1;
    }
    std::vector<TopModels::Model> top = top_.heaviest_first();
    while (finished && top.size() > 1 && top.back().log_weight < log_largest_omitted_) top.pop_back();
    Average average = space_.summary(total_, top);
    average.error = watch_.error;
    average.models = watch_.models;
    average.finished = finished;
    return average;
  }

  const ModelSpace& space_;
  Watch& watch_;
  const bool may_give_up_;
  std::vector<SumTask> tasks_;
  TopModels top_;
  Tally total_;
  double log_omitted_ = kInfinity;
  double log_largest_omitted_ = kInfinity;
  double log_earlier_threshold_ = kInfinity;
  std::atomic<std::int64_t> work_{0};
  double budget_ = kAffordableWork;
};

}  // namespace

std::optional<Average> sum_exactly(const ModelSpace& space, const TopModels::Model& start, bool may_give_up,
                                   Watch& watch) {
  return ExactSum(space, may_give_up, watch).run(start);
}

}  // namespace leapfit::averaging

#include "search/relaxation.hpp"

#include <algorithm>

#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// Keeps the level positive where the response has nothing left to explain.
constexpr double kLeastLevel = 1e-12;

}  // namespace

Relaxation::Relaxation(const SearchSpace& space)
    : space_(space),
      mu_(space.least_eigenvalue),
      curvature_(space.curvature()),
      member_of_(space.rules.count(), -1),
      columns_(space.unit_columns().rows(), 0) {}

void Relaxation::restrict_to(const Terms& fixed, const Terms& free) {
  for (Member& member : members_) {
    member.state = std::binary_search(free.begin(), free.end(), member.term) ? State::free : State::out;
    if (contains(fixed, member.term)) member.state = State::fixed;
    if (member.state != State::out) continue;
    member.share = 0;
    for (Index j = member.first; j < member.first + member.width; ++j) move(j, -coef_[j]);
  }
  if (count_ > tuning::kMostWorkingColumns) evict_idle_members();
  for (const int term : fixed) {
    if (!holds(term)) add_member(term, State::fixed);
  }
}

void Relaxation::admit(const Terms& terms) {
  for (const int term : terms) add_member(term, State::free);
}

void Relaxation::add_member(int term, State state) {
  const Indices& own = space_.rules.widest_columns(term);
  const Index first = count_;
  const Index width = length(own);
  count_ += width;
  work_ += tuning::kWorkPerMovedEntry * static_cast<double>(width * count_ * columns_.rows());
  if (count_ > columns_.cols()) {
    const Index room = 2 * count_ + tuning::kTermsAdmitted;
    columns_.conservativeResize(Eigen::NoChange, room);
    gram_.conservativeResize(room, room);
    coef_.conservativeResize(room);
    slopes_.conservativeResize(room);
  }
  for (Index j = first; j < count_; ++j) {
    space_.unit_columns().load(own[j - first], columns_.col(j));
    gram_.col(j).head(j + 1).noalias() = columns_.leftCols(j + 1).transpose() * columns_.col(j);
    gram_.row(j).head(j) = gram_.col(j).head(j).transpose();
    gram_(j, j) -= mu_;
    coef_[j] = 0;
    slopes_[j] =
        columns_.col(j).dot(space_.unit_columns().response()) - gram_.col(j).head(j).dot(coef_.head(j));
  }
  // Gershgorin's bound, which is exact for one column.
  const double steepness = gram_.block(first, first, width, width).cwiseAbs().colwise().sum().maxCoeff();
  member_of_[term] = static_cast<int>(members_.size());
  members_.push_back({term, first, width, space_.size_of(1, width), std::max(steepness, kEpsilon), state});
}

// Keeps the members that are in use or close to it.
void Relaxation::evict_idle_members() {
  std::vector<Member> kept;
  Indices columns;
  for (Member member : members_) {
    const double gain = *squared_slope(member.term) / curvature_ / member.size;
    const bool idle = member.state == State::out || (member.state == State::free && member.share == 0 &&
                                                     gain < tuning::kIdleGainShare * price());
    member_of_[member.term] = idle ? -1 : static_cast<int>(kept.size());
    if (idle) continue;
    for (Index j = 0; j < member.width; ++j) columns.push_back(member.first + j);
    member.first = length(columns) - member.width;
    kept.push_back(member);
  }
  members_ = std::move(kept);
  count_ = length(columns);
  for (Index j = 0; j < count_; ++j) columns_.col(j) = columns_.col(columns[j]);
  gram_.topLeftCorner(count_, count_) = gram_(columns, columns).eval();
  coef_.head(count_) = coef_(columns).eval();
  slopes_.head(count_) = slopes_(columns).eval();
}

void Relaxation::move(Index column, double change) {
  if (change == 0) return;
  work_ += tuning::kWorkPerMovedEntry * static_cast<double>(count_);
  coef_[column] += change;
  slopes_.head(count_) -= change * gram_.col(column).head(count_);
}

// A proximal step on one term, which is exact for one column. Returns about how much it gained.
double Relaxation::update(Member& member) {
  const double a = member.steepness;
  const auto target = [&](Index j) { return slopes_[j] + a * coef_[j]; };
  const Index end = member.first + member.width;
  double square = 0;
  for (Index j = member.first; j < end; ++j) square += target(j) * target(j);

  double scale = 1 / (a + curvature_);
  if (member.state == State::free) {
    const double threshold_square = price() * curvature_ * member.size;
    if (member.share == 0 && square <= threshold_square) return 0;
    member.share = std::clamp((std::sqrt(square / threshold_square) - 1) * curvature_ / a, 0.0, 1.0);
    scale = member.share / (a * member.share + curvature_);
  }
  if (step_.size() < member.width) step_.resize(member.width);
  for (Index j = member.first; j < end; ++j) step_[j - member.first] = scale * target(j) - coef_[j];
  for (Index j = member.first; j < end; ++j) move(j, step_[j - member.first]);
  return a * step_.head(member.width).squaredNorm();
}

void Relaxation::descend(const Budget& budget, const StopToken& stop) {
  const double own_level = std::sqrt(budget.price);
  if (level_ == 0 || shares_ == 0) level_ = std::max(own_level, tuning::kFirstLevel);
  for (int sweep = 0; sweep < tuning::kMostSweeps; ++sweep) {
    double gained = 0;
    double sensitivity = 0;  // of the shares to the logarithm of the level, were the columns orthogonal
    double available = 0;
    shares_ = 0;
    for (Member& member : members_) {
      if (member.state == State::out) continue;
      gained += update(member);
      if (member.state != State::free) continue;
      available += member.size;
      shares_ += member.size * member.share;
      if (member.share > 0 && member.share < 1)
        sensitivity += member.size * (member.share + curvature_ / member.steepness);
    }

    // One Newton step a sweep moves the level towards the criterion's, as far as the budget allows.
    const auto step_to = [&](double size) {
      const double step = (shares_ - std::min(size, available)) / (sensitivity + tuning::kLeastSensitivity);
      return level_ * (1 + std::clamp(step, -tuning::kLargestLevelStep, tuning::kLargestLevelStep));
    };
    const double level =
        std::max(std::clamp(own_level, step_to(budget.most), step_to(budget.least)), kLeastLevel);
    const bool settled = std::abs(level / level_ - 1) * (sensitivity + 1) < tuning::kSettledShares;
    level_ = level;
    if (settled && gained < tuning::kSettledGain * price()) return;
    if (count_ > tuning::kMostWorkingColumns && stop.requested()) return;
  }
}

Relaxation::Dual Relaxation::dual() {
  const Vector& response = space_.unit_columns().response();
  Vector residual = response;
  for (Index j = 0; j < count_; ++j) {
    if (coef_[j] != 0) residual -= coef_[j] * columns_.col(j);
  }
  const auto coef = coef_.head(count_);
  slopes_.head(count_).noalias() = columns_.leftCols(count_).transpose() * residual;
  slopes_.head(count_) += mu_ * coef;
  const double base = 2 * residual.dot(response) - residual.squaredNorm() + mu_ * coef.squaredNorm();
  return {std::move(residual), base};
}

std::optional<double> Relaxation::squared_slope(int term) const {
  if (!holds(term)) return std::nullopt;
  const Member& member = members_[member_of_[term]];
  return slopes_.segment(member.first, member.width).squaredNorm();
}

std::optional<int> Relaxation::largest_free_term() const {
  std::optional<int> best;
  std::pair<bool, double> best_key{false, 0};
  for (const Member& member : members_) {
    if (member.state != State::free || member.share == 0) continue;
    const std::pair key{member.share < 1, coef_.segment(member.first, member.width).squaredNorm()};
    if (key <= best_key) continue;
    best = member.term;
    best_key = key;
  }
  return best;
}

}  // namespace leapfit::search

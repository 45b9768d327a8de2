// A model that changes a column at a time, by the sweep operator (Goodnight, 1979). It serves local search,
// where rounding can only cost a good model, as all are fitted again by QR.
#pragma once

#include "search/projected_problem.hpp"
#include "search/vector_loops.hpp"

namespace leapfit::search {

// The Gram matrix of a problem's columns and its response. Each column is found when it is first needed.
class LazyGram {
 public:
  explicit LazyGram(const ProjectedProblem& problem)
      : unit_(problem.unit), ridge_(problem.ridge), columns_(unit_.cols()) {}

  int count() const { return static_cast<int>(unit_.cols()) - 1; }
  const Vector& column(int j);

 private:
  const Matrix& unit_;
  const Vector& ridge_;
  std::vector<Vector> columns_;
};

// It keeps only the members' rows, the response's and the diagonal, so a move costs O(k p).
class Tableau {
 public:
  explicit Tableau(LazyGram& gram);

  const std::vector<int>& members() const { return members_; }
  int size() const { return static_cast<int>(members_.size()); }
  bool holds(int column) const { return is_out_[column] == 0; }
  double rss() const { return response_[count_]; }

  // A member's row has its coefficient for each other column, and minus its row of H for the members.
  const double* row(int place) const { return &rows_[Index{place} * width_]; }
  // For a member, its coefficient. For another column, its product with the residual.
  double response(int column) const { return response_[column]; }
  // For a member, minus its entry of H. For another column, its squared remainder.
  double diagonal(int column) const { return diagonal_[column]; }

  // Returns false, and changes nothing, if the column's squared remainder is at most `least_pivot`.
  bool add(int column, double least_pivot = kLeastPivot);
  void remove(int place);

  bool add_best();
  void remove_worst();
  // Makes the exchange that lowers the RSS most. Returns false if none does.
  bool swap_best();
  void move_to(const std::vector<int>& sorted_members);

  // Whether an RSS is below another by more than the rounding of a tableau.
  static bool clearly_below(double rss, double other) { return rss < other - least_gain(other); }

 private:
  static constexpr double kLeastPivot = 1e-13;
  static double least_gain(double rss) { return 1e-10 * std::min(rss, 1.0) + 1e-14; }

  struct Addition {
    int column;
    double gain;
  };

  double* writable_row(int place) { return &rows_[Index{place} * width_]; }
  double cost(int place) const;
  double sweep(int column, double sign);
  std::optional<Addition> best_addition(const double* leaving, double times, double inverse, double needed);

  LazyGram* gram_;
  int count_;
  int width_;
  std::vector<int> members_;
  Buffer<double> rows_;
  Buffer<double> diagonal_;
  Buffer<double> is_out_;  // 1 for a column that is not a member, and 0 in the padding
  Buffer<double> response_;
  Buffer<double> pivot_;
};

}  // namespace leapfit::search

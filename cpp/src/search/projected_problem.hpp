// A task's free columns and the response, with the fixed columns projected out by reflections.
//
// This is backward stable, so bounds that start from it hold however close to dependent the columns are.
#pragma once

#include <optional>

#include "models/incremental_qr.hpp"
#include "search/search_space.hpp"

namespace leapfit::search {

// A remainder of a unit column that is no more than the rounding of the search's own arithmetic.
inline constexpr double kRoundingRemainder = 1e-13;

class ProjectedProblem {
 public:
  // Each free term keeps a basis of what it adds to the fixed ones. A term that adds nothing is left out,
  // unless another needs it. `qr`, if given, saves the work on fixed columns that its last use began with.
  ProjectedProblem(const SearchSpace& space, const Terms& fixed, const Terms& free,
                   IncrementalQr* qr = nullptr);

  Index count() const { return length(columns); }
  auto response() const { return unit.col(count()); }
  bool has_ridge() const { return ridge.size() > 0; }
  // Some columns and then the response, with the rows that a ridge adds.
  Matrix with_ridge_rows(const Indices& some) const;
  Indices every_column() const;
  // By position in `terms`.
  int width(Index place) const { return static_cast<int>(starts[place + 1] - starts[place]); }
  Index place_of(int term) const;

  Terms terms;     // the free terms that are left, in order
  Indices starts;  // of each term's columns, and then their number
  Indices columns;
  Indices places;  // by column: the position of its term

  Matrix unit;   // the columns and then the response, each scaled to length 1
  Vector ridge;  // by column, if there is a ridge: the entry in a row of its own, which `unit` leaves out
  Vector noise;  // by column: the rounding in its own data, so that a remainder this short is aliased
  // The same with what it inherits from the fixed columns. That may cancel in a combination of columns, so
  // it shows only that a remainder is not aliased.
  Vector most_noise;
  Vector rounding;  // by column: a remainder this short may be an error of the arithmetic

  double response_norm = 0;  // what the response was divided by: the residual norm of the fixed terms
  Index fixed_rank = 0;
  Index free_rows = 0;  // how much the rank can still grow
  bool fixed_aliased = false;

  // A free term on which the coding of another depends. While there is one, every term has its widest coding,
  // so only floors on the RSS hold.
  std::optional<int> coding_trigger;

 private:
  void find_coding_trigger(const SearchSpace& space, const Terms& fixed, const Terms& free);
  void project_fixed(const Indices& fixed_columns, const SearchSpace& space, IncrementalQr& qr);
  void append_basis(const Indices& own, const SearchSpace& space, IncrementalQr& qr);
  void remove_idle_terms(const TermRules& rules);
};

}  // namespace leapfit::search

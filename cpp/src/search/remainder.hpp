// A task's free columns and the response, with the fixed columns projected out by reflections.
//
// All of this is backward stable, so its floors hold however close to dependent the columns are.
#pragma once

#include "search/node.hpp"
#include "search/pool.hpp"

namespace leapfit::search {

// Thrown by work that has no partial result, when the search must stop.
struct Stopped {};

class Remainder {
 public:
  // Leaves out the free terms that have a column in the span of the fixed ones.
  Remainder(const Candidates& candidates, const Terms& fixed, Terms free, std::function<bool()> stopping);

  // Finds the rank and the floor, and inverts the triangle if that can be trusted. With too many columns for
  // the rows there is neither floor nor inverse, and it only checks that the rank exceeds `enough`.
  void analyse(Index enough, bool invert);

  // Fills in a node's sides: from above too if there is an inverse.
  void fill(Node& node, int most_added) const;

  Terms free;
  Indices columns;
  Matrix unit;     // the columns and then the response, each scaled to length 1
  Vector lengths;  // what they were divided by

  Index rank = 0;
  double floor = 0;      // the length of the residual with every free column in
  Index dependent = -1;  // a column that keeps the triangle from being inverted, if one stands out
  bool wide = false;     // more columns than the rows can determine
  Matrix inverse;        // of the triangle; empty unless it is well conditioned

 private:
  void write_gram(const MatrixIn& vectors, const VectorIn& response, double shift, const Node& node,
                  Side& side) const;
  void check() const {
    if (stopping_()) throw Stopped();
  }

  const Candidates& candidates_;
  const std::function<bool()> stopping_;
  Index free_rows_;
  Vector effects_;
};

}  // namespace leapfit::search

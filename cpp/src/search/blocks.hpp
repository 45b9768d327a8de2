// A task's subsets as independent choices, one for each block of terms.
//
// Terms that share a dependency form a block, and every other term is a block alone. A choice is a set of a
// block's terms to keep. It leaves the dual vector w of docs/search.md free in a subspace of the block's
// basis vectors: w is 0 on those that are kept columns, and orthogonal to each dependent column that may be
// in.
#pragma once

#include "search/basis.hpp"

namespace leapfit::search {

struct Choice {
  unsigned kept;  // a bit for each of the block's terms
  // What it adds to the size. A rank can be in doubt at the edge of the rank rule, or where a block is cut.
  int least_size;
  int most_size;
  Matrix subspace;  // a basis of it, orthonormal under the block's part of H

  bool keeps(Index term_in_block) const { return kept >> term_in_block & 1; }
};

struct Block {
  Terms terms;
  Indices vectors;  // of the basis, that come from its columns
  Index first_choice = 0;
  Index end_choice = 0;
};

struct Blocks {
  // The basis has an inverse. Choices that break a rule, hold a forbidden set or have a redundant term are
  // left out.
  Blocks(const SearchSpace& space, const ProjectedProblem& problem, const Basis& basis,
         const std::vector<Terms>& forbidden);

  std::vector<Block> blocks;
  std::vector<Choice> choices;  // block after block
};

}  // namespace leapfit::search

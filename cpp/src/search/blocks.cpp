#include "search/blocks.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <bitset>
#include <numeric>

#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// The rank rule surely keeps a remainder of this many times the noise, and surely drops one of this share.
constexpr double kSurelyKept = 8;
constexpr double kSurelyAliased = 0.25;

// Union-find.
class Components {
 public:
  explicit Components(Index count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  void join(Index a, Index b) { parents_[root(a)] = root(b); }

  // The members of each, in order.
  std::vector<Indices> list() {
    std::vector<Indices> members(parents_.size());
    for (Index i = 0; i < length(parents_); ++i) members[root(i)].push_back(i);
    const auto is_empty = [](const Indices& component) { return component.empty(); };
    members.erase(std::remove_if(members.begin(), members.end(), is_empty), members.end());
    return members;
  }

 private:
  Index root(Index i) {
    while (parents_[i] != i) {
      parents_[i] = parents_[parents_[i]];
      i = parents_[i];
    }
    return i;
  }

  Indices parents_;
};

// The most terms that a block can have without there being too many choices.
Index affordable_block_size(const std::vector<Indices>& components) {
  for (Index most = tuning::kMostBlockTerms; most > 1; --most) {
    Index choices = 0;
    for (const Indices& members : components) {
      if (members.size() > 1) choices += (length(members) / most << most) + (1 << length(members) % most);
    }
    if (choices <= tuning::kMostChoices) return most;
  }
  return 1;
}

// Restricts the span of the first `count` columns of `directions` to what is orthogonal to `constraint`, by
// Gaussian elimination, unless the pivot is at most `negligible`. Returns the pivot's size.
double constrain(Matrix& directions, Index& count, const Vector& constraint, double negligible) {
  if (count == 0) return 0;
  const Vector products = directions.leftCols(count).transpose().lazyProduct(constraint);
  Index pivot = 0;
  const double size = products.cwiseAbs().maxCoeff(&pivot);
  if (size <= negligible) return 0;
  for (Index j = 0; j < count; ++j) {
    if (j != pivot) directions.col(j) -= products[j] / products[pivot] * directions.col(pivot);
  }
  --count;
  directions.col(pivot) = directions.col(count);
  return size;
}

std::vector<Block> form_blocks(const ProjectedProblem& problem, const Basis& basis,
                               const std::vector<Terms>& forbidden) {
  const Indices& places = problem.places;
  Components linked(length(problem.terms));
  for (const Dependency& dependency : basis.dependencies) {
    for (Index i = 0; i < basis.rank; ++i) {
      if (dependency.coef[i] != 0) linked.join(places[dependency.column], places[basis.sources[i]]);
    }
  }
  for (const Terms& terms : forbidden) {
    if (length(terms) > tuning::kMostBlockTerms) continue;
    for (const int term : terms) linked.join(problem.place_of(term), problem.place_of(terms[0]));
  }

  // A large component is cut into runs of terms. A column depends only on earlier ones, so the ranks that
  // the runs count for themselves add up to a floor on the whole.
  const std::vector<Indices> components = linked.list();
  const Index most = affordable_block_size(components);
  std::vector<Block> blocks;
  Indices block_of(problem.terms.size());
  for (const Indices& members : components) {
    for (Index i = 0; i < length(members); ++i) {
      if (i % most == 0) blocks.emplace_back();
      blocks.back().terms.push_back(problem.terms[members[i]]);
      block_of[members[i]] = length(blocks) - 1;
    }
  }
  for (Index i = 0; i < basis.rank; ++i) blocks[block_of[places[basis.sources[i]]]].vectors.push_back(i);
  return blocks;
}

// Works out the choices of one block. Their sizes are the least and the most rank that the kept terms add.
class ChoiceMaker {
 public:
  ChoiceMaker(const ProjectedProblem& problem, const Basis& basis, const Block& block)
      : inverse_gram_(basis.inverse_gram(block.vectors, block.vectors)) {
    const auto bit_of = [&](Index column) -> std::optional<Index> {
      const auto term =
          std::find(block.terms.begin(), block.terms.end(), problem.terms[problem.places[column]]);
      if (term == block.terms.end()) return std::nullopt;
      return term - block.terms.begin();
    };
    for (const Index vector : block.vectors) vector_bits_.push_back(bit_of(basis.sources[vector]));
    for (const Dependency& dependency : basis.dependencies) {
      for (Index i = 0; i < length(block.vectors); ++i) {
        if (basis.sources[block.vectors[i]] == dependency.column) vector_bits_[i].reset();
      }
      Vector coef = dependency.coef(block.vectors);
      const Index touched = (coef.array() != 0).count();
      const std::optional<Index> bit = bit_of(dependency.column);
      const bool reaches_out = touched < (dependency.coef.array() != 0).count();
      if (bit || touched > 0) constraints_.push_back({&dependency, std::move(coef), bit, reaches_out});
    }
  }

  Choice make(unsigned kept) const {
    Choice choice{kept, 0, 0, {}};
    const Index dimension = inverse_gram_.rows();
    Matrix directions = Matrix::Zero(dimension, dimension);
    Index count = 0;
    for (Index i = 0; i < dimension; ++i) {
      if (vector_bits_[i] && choice.keeps(*vector_bits_[i])) continue;
      directions(i, count) = 1;
      ++count;
    }
    choice.least_size = static_cast<int>(dimension - count);
    choice.most_size = choice.least_size;

    // The block's own dependent columns come before those of other blocks that touch it.
    for (const Constraint& constraint : constraints_) {
      if (constraint.bit && !choice.keeps(*constraint.bit)) continue;
      const double pivot = constrain(directions, count, constraint.coef, constraint.dependency->rounding);
      if (!constraint.bit) continue;
      const Dependency& dependency = *constraint.dependency;
      const bool surely_kept =
          pivot > 0 && pivot > kSurelyKept * dependency.most_noise * std::sqrt(inverse_gram_.maxCoeff());
      if (surely_kept) ++choice.least_size;
      if (constraint.reaches_out || pivot > kSurelyAliased * dependency.noise) ++choice.most_size;
    }

    choice.subspace = directions.leftCols(count);
    const Eigen::LLT<Matrix> cholesky(choice.subspace.transpose() * inverse_gram_ * choice.subspace);
    cholesky.matrixU().solveInPlace<Eigen::OnTheRight>(choice.subspace);
    if (cholesky.info() != Eigen::Success) choice.subspace.setZero();
    return choice;
  }

 private:
  struct Constraint {
    const Dependency* dependency;
    Vector coef;               // on the block's vectors
    std::optional<Index> bit;  // of its term, if that is in the block
    bool reaches_out;          // it depends on vectors of other blocks too
  };

  const Matrix inverse_gram_;
  std::vector<std::optional<Index>> vector_bits_;  // of each vector's term, unless it is only a remainder
  std::vector<Constraint> constraints_;
};

bool obeys_rules(const TermRules& rules, const Block& block, const Choice& choice,
                 const std::vector<Terms>& forbidden) {
  Terms in;
  Terms out;
  for (Index i = 0; i < length(block.terms); ++i) (choice.keeps(i) ? in : out).push_back(block.terms[i]);
  for (const int term : in) {
    for (const int other : out) {
      if (rules.brings(term, other)) return false;
    }
  }
  return std::none_of(forbidden.begin(), forbidden.end(), [&](const Terms& terms) {
    return std::includes(in.begin(), in.end(), terms.begin(), terms.end());
  });
}

}  // namespace

Blocks::Blocks(const SearchSpace& space, const ProjectedProblem& problem, const Basis& basis,
               const std::vector<Terms>& forbidden)
    : blocks(form_blocks(problem, basis, forbidden)) {
  const std::vector<bool> needed = space.rules.needed_by(problem.terms);
  std::vector<Choice> all;  // of one block, by their bits
  for (Block& block : blocks) {
    const ChoiceMaker maker(problem, basis, block);
    all.clear();
    for (unsigned kept = 0; kept < 1u << block.terms.size(); ++kept) all.push_back(maker.make(kept));
    const auto has_redundant_term = [&](const Choice& choice) {
      for (Index i = 0; i < length(block.terms); ++i) {
        const bool droppable = choice.keeps(i) && !needed[block.terms[i]];
        if (droppable && all[choice.kept ^ 1u << i].least_size >= choice.most_size) return true;
      }
      return false;
    };

    block.first_choice = length(choices);
    for (Choice& choice : all) {
      if (has_redundant_term(choice) || !obeys_rules(space.rules, block, choice, forbidden)) continue;
      const int terms = static_cast<int>(std::bitset<tuning::kMostBlockTerms>(choice.kept).count());
      choices.push_back({choice.kept, space.size_of(terms, choice.least_size),
                         space.size_of(terms, choice.most_size), std::move(choice.subspace)});
    }
    block.end_choice = length(choices);
  }
}

}  // namespace leapfit::search

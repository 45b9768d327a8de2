// The sum over all subsets of some well-conditioned single columns, beside terms that are fixed. It works on
// cross products, and leaves out subtrees whose weight is proved to be small.
#pragma once

#include "averaging/block.hpp"
#include "averaging/model_space.hpp"
#include "leapfit/stop_token.hpp"

namespace leapfit::averaging {

// One thread's part in a walk of the tree. A node's ceiling is the least of its own and its ancestors'.
struct Pass {
  // Whether to leave out a subtree with this ceiling, which is then counted.
  bool omits(double log_ceiling);

  double log_threshold;
  double log_earlier_threshold;  // an earlier pass has summed the leaves whose ceilings reach this
  const StopToken& stop;
  TopModels top;
  double log_omitted = -kInfinity;
  double log_largest_omitted = -kInfinity;
  std::int64_t models = 0;
  std::int64_t work = 0;  // in units of one model of a block
  std::int64_t next_stop_check = 0;
  bool stopped = false;
};

class GramTree {
 public:
  explicit GramTree(const ModelSpace& space) : space_(space) {}

  // `chosen` has the fixed terms' columns and then one for each free term, and `r` is their triangle.
  void load(const Terms& fixed, const Terms& free, Indices chosen, Matrix r);
  // Whether cross products keep enough digits. If not, the tree is good only for `branch`.
  bool is_accurate() const { return accurate_; }
  double log_ceiling() const { return log_ceiling_; }
  int branch() const { return free_[branch_ - 1]; }  // the term to decide first
  Tally tally_of_all(double log_cap, Pass& pass);

 private:
  // Index 0 is the response and the free columns count from 1.
  struct Node {
    Matrix gram;           // with the fixed columns eliminated, so (0, 0) is their loss
    Matrix inverse;        // bordered by the coefficients and minus the loss of the model with all of them
    std::vector<int> ids;  // the indices that they have at the root
    int count = 0;
    int added = 0;  // columns fixed since the root
  };
  // Weighted sums as in Block, divided by exp(log_scale), with the root's indices.
  struct Sums {
    void clear(Index count);
    // Makes room for sums of this scale, and returns what to multiply them by.
    double admit(double other_log_scale);

    double log_scale;
    Matrix products;
    Vector inclusion;
    Vector sizes;
    double residual_variance;
  };

  double log_factor(int added) const;
  double ceiling_of(const Node& node, int& branch);
  void visit(int depth, double log_cap, Sums& sums, Pass& pass);
  void descend(int depth, bool include);
  void add_with_pivot(const Node& node, Sums& child, Sums& sums) const;
  void add_block(const Node& node, Sums& sums, Pass& pass);

  const ModelSpace& space_;
  Terms fixed_;  // grows along the path
  Terms free_;
  Index root_size_ = 0;
  Indices chosen_;
  Matrix r_;
  bool accurate_ = false;
  double log_ceiling_ = 0;
  int branch_ = 1;
  std::vector<Node> nodes_;  // by depth
  std::vector<Sums> sums_;
  Vector signs_;
  Vector prices_;
  Vector by_size_;
  Block block_;
};

}  // namespace leapfit::averaging

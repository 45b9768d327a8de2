// The numbers that were set by timing. They decide how much work a proof takes and how good the first models
// are. None can change the answer of a search that finishes.
#pragma once

#include <cstdint>

#include "leapfit/types.hpp"

namespace leapfit::search::tuning {

// Threads and memory.

// A search runs on one thread for this long, which is a few times what another costs to start.
inline constexpr double kSecondsBeforeThreads = 1e-4;
// Each thread holds a few p x p matrices, and all of them together should stay under this.
inline constexpr double kMostMatrixBytes = 4e9;
inline constexpr double kBytesPerMatrixEntry = 32;
// Past this much memory in its stack of nodes, a thread turns deeper nodes into tasks.
inline constexpr Index kMostStackBytes = Index{1} << 28;
inline constexpr int kLeastStackDepth = 3;
// The tree looks at the clock and the cutoffs after updating this many matrix entries: tens of microseconds.
inline constexpr std::int64_t kWorkBetweenPolls = 100'000;
inline constexpr int kNodeOverheadColumns = 20;  // a node costs as if its matrices had this many more rows
// It reports progress after this many nodes, or at every poll in a node with this many columns.
inline constexpr std::int64_t kNodesBetweenReports = 1000;
inline constexpr int kAlwaysReportColumns = 100;

// Shares of a time limit.

inline constexpr double kStartingModelsShare = 0.9;
// To fit a path of more models than this takes twice as long as to find it, so finding it gets less time.
inline constexpr int kLongPath = 600;
inline constexpr double kLongPathShare = 0.25;
// Several sizes are searched together for this long, before they are taken one at a time.
inline constexpr double kSeveralSizesShare = 0.05;
// Sizes are taken together again if each costs less than this many times the last.
inline constexpr double kSlowGrowth = 1.5;
// Random restarts look for better models for at most this share, and give up after this share without one.
inline constexpr double kRestartsShare = 0.2;
inline constexpr double kRestartsPatience = 0.04;

// Which sizes share a subtree.

// The best scale for the perspective bound differs from size to size.
inline constexpr int kSizesPerSubtree = 8;
// Among this many columns each size costs many times the last, so it gets a subtree of its own.
inline constexpr int kOneSizeColumns = 200;
inline constexpr int kOneSizeColumnsWithoutInverse = 48;

// Which bounds a task uses.

// H costs more than it saves when at most 3, or at most 4, columns are to be added out of this many.
inline constexpr Index kManyColumnsForThree = 64;
inline constexpr Index kManyColumnsForFour = 150;
// Enumeration without H is preferred to branching on d dependencies if it takes under 10^(a + b d) nodes.
inline constexpr double kLogNodesWithoutDependency = 0.5;
inline constexpr double kLogNodesPerDependency = 0.3;
// A unit column whose remainder is shorter than this is nearly dependent on the earlier ones.
inline constexpr double kNearDependence = 1e-3;
// Such dependencies are isolated only if the other columns are this many times further from dependent.
inline constexpr double kDependencySeparation = 10;
// One column is the cause of ill conditioning if its variance inflation is this many times the least.
inline constexpr double kOutstandingInflation = 1e4;
// The block bound lists the subsets of up to this many terms, while it has no more than this many in all.
inline constexpr int kMostBlockTerms = 5;
inline constexpr Index kMostChoices = 512;
// The block perspective bound takes this many steps, for at most this many sizes at a time.
inline constexpr int kBlockDualSteps = 8;
inline constexpr int kSizesPerBlockTask = 4;
// With fewer dependencies than this, it is quicker to branch them away than to split the sizes.
inline constexpr int kManyDependencies = 3;
// Its scales exceed 1 by a multiple, in this range, of the couplings' excess and a little more.
inline constexpr double kLeastScaleMultiple = 0.2;
inline constexpr double kMostScaleMultiple = 2;
inline constexpr double kLeastScaleExcess = 0.01;
inline constexpr int kScaleBisections = 4;
// The tree hands a task back after this many fits that gained nothing, and one more for so many nodes.
inline constexpr std::int64_t kMostWastedFits = 30;
inline constexpr std::int64_t kNodesPerWastedFit = 50;

// What the tree does at a node.

// With up to this many columns, enumerating triples is cheaper than the perspective bound.
inline constexpr int kCheapTripleColumns = 50;
// The add bound is tried on more columns than this. It is followed if it rules out all but this share.
inline constexpr int kAddBoundColumns = 48;
inline constexpr double kPromisingShare = 1.0 / 40;
// When branching, a column's ceiling under the add bound counts for at most this many times its own gain.
inline constexpr double kMostGainInflation = 20;

// The perspective bound's scale is first chosen if the drop bound's gap is worth this many of its highest
// price, divided by the number of columns.
inline constexpr double kFirstScaleGap = 16;
// If it was not kept, it is tried again once the node has shrunk to this share, with this many prices to go.
inline constexpr double kRetryShrinkage = 0.85;
inline constexpr double kRetryGap = 15;
// If it was kept, it is chosen again at this share, with this many columns and marginal prices to go.
inline constexpr double kRescaleShrinkage = 0.87;
inline constexpr int kRescaleColumns = 25;
inline constexpr double kRescaleGap = 0.17;
// The perspective bound is adopted, or kept, if its gap is within this share of the drop bound's. A small
// lead is worth more in a large subtree, so the share grows with each column.
inline constexpr double kAdoptShare = 0.75;
inline constexpr double kKeepShare = 0.9;
inline constexpr double kSharePerColumn = 0.004;

// Over fewer open sizes than this, the perspective bound's prices for the lowest serve for all.
inline constexpr int kSizesForBothEnds = 5;
// Enumeration lists at most this many sets to be fitted. If more survive, the tree branches.
inline constexpr int kMostSurvivors = 4;
// The triples of more columns than this take long enough to read the stop token on the way.
inline constexpr int kLongEnumerationColumns = 256;

// Strong branching bounds both children of this many columns, in nodes of this many columns whose gap is
// worth this many marginal prices.
inline constexpr int kStrongBranchingTrials = 8;
inline constexpr int kStrongBranchingLeastColumns = 36;
inline constexpr int kStrongBranchingMostColumns = 100;
inline constexpr double kStrongBranchingGap = 9;

// The perspective bound's dual vector.

// It takes at most this many steps from the parent's vector, or from zero. Each goes this share of the way.
inline constexpr int kMostDualSteps = 6;
inline constexpr int kMostFirstDualSteps = 12;
inline constexpr double kDualDamping = 0.6;
// It gives up if this many more steps like the last would not close the size.
inline constexpr double kDualPatience = 8;
// Newton's method for the threshold ends after this many steps, or at a relative step below this.
inline constexpr int kMostThresholdSteps = 10;
inline constexpr double kThresholdTolerance = 0.35;
// Its slope is raised by this much, since it may be zero, and its relative steps are kept in this range.
inline constexpr double kThresholdExtraSlope = 0.5;
inline constexpr double kLeastThresholdStep = -0.5;
inline constexpr double kMostThresholdStep = 0.33;

// The perspective bound's scale.

// The power iteration uses vectors of this rank, for this many sweeps from the last scale, or from none.
inline constexpr int kScaleRank = 8;
inline constexpr int kScaleSweeps = 10;
inline constexpr int kFirstScaleSweeps = 30;
// A shift of the spectrum and momentum, both relative to the diagonal, speed it up.
inline constexpr float kScaleShift = 0.4f;
inline constexpr float kScaleMomentum = 0.2f;
// The weight of a column that the relaxation has decided on. It may be undecided further down the tree.
inline constexpr float kLeastImportance = 0.04f;
// Until it is proved, the diagonal grows by a share that starts here, is multiplied by this, and ends here.
inline constexpr float kFirstScaleGrowth = 0.02f;
inline constexpr float kScaleGrowthFactor = 1.5f;
inline constexpr float kMostScaleGrowth = 1e3f;

// The ridge bound.

// With more columns than rows and a ridge, local search takes all the columns only if there are this few.
inline constexpr Index kMostRidgeRootColumns = 256;
// A task goes from the ridge bound to the tree once it has this few columns, or this few and a gap that is
// worth this many marginal prices.
inline constexpr Index kHandOverColumns = 96;
inline constexpr Index kWeakHandOverColumns = 256;
inline constexpr double kWeakRidgeGap = 2;
// In multiply-adds, besides those of the products themselves: what the bound costs for a task and for each of
// its terms, and what an entry of a Gram matrix costs.
inline constexpr double kRidgeTaskWork = 1e5;
inline constexpr Index kRidgeTermWork = 100;
inline constexpr Index kGramEntryWork = 60;
// The same for an entry that coordinate descent updates, and for a row of a column in a fit by QR.
inline constexpr double kWorkPerMovedEntry = 4;
inline constexpr double kWorkPerFittedEntry = 100;
// A pass over the columns adds this many terms to the working set, and one more for each in use.
inline constexpr Index kTermsAdmitted = 8;
inline constexpr int kMostPricingPasses = 12;
// Past this many columns, the working set loses those that gain less than this share of the price.
inline constexpr Index kMostWorkingColumns = 128;
inline constexpr double kIdleGainShare = 0.7;
// Coordinate descent ends when the shares are this close to their sum, and a sweep gains this share of the
// price.
inline constexpr int kMostSweeps = 200;
inline constexpr double kSettledShares = 0.02;
inline constexpr double kSettledGain = 1e-4;
// The root of the price starts here, and changes by at most this share in a sweep.
inline constexpr double kFirstLevel = 0.1;
inline constexpr double kLargestLevelStep = 0.3;
inline constexpr double kLeastSensitivity = 2;
// A ridge of this size needs no help from the least eigenvalue. Otherwise that is estimated in this many
// steps, and a share of it is proved, which is halved after each of a few failures.
inline constexpr double kAmpleRidge = 1;
inline constexpr int kLanczosSteps = 60;
inline constexpr double kEigenvalueShare = 0.9;
inline constexpr int kEigenvalueTrials = 4;

// Local search.

// Among too many columns to project, it works on a pool of those in the best models and this many more for
// each of a few residuals. The pool is renewed while that helps, up to this many times.
inline constexpr Index kPoolTermsPerResidual = 48;
inline constexpr int kPoolResiduals = 4;
inline constexpr int kMostPoolRounds = 12;

inline constexpr int kMostSwapRounds = 4;
inline constexpr int kSpareSwaps = 20;  // a model may have this many more swaps than it has terms
// By a criterion, sizes beyond twice the best so far and this many more are not tried.
inline constexpr int kSpareSizes = 8;
// Backward selection gives starting models unless there are this many times more terms than the largest size.
inline constexpr int kBackwardTermsPerSize = 4;
// A restart replaces at least two terms of the best model, and at most this many.
inline constexpr int kMostReplacedTerms = 6;

}  // namespace leapfit::search::tuning

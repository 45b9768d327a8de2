// The ridge that data with more rows than columns hold of their own (Liu, Rosen, Zhong and Rudin, "OKRidge",
// 2023).
#pragma once

#include "leapfit/stop_token.hpp"
#include "search/unit_columns.hpp"

namespace leapfit::search {

// A number from 0 that is proved to be below every eigenvalue of the Gram matrix of these columns. It takes
// n m^2 + m^3 / 3 flops in single precision, and is 0 if it is stopped.
double least_eigenvalue_bound(const UnitColumns& unit, const Indices& columns, int threads,
                              const StopToken& stop);

}  // namespace leapfit::search

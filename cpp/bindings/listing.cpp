#include "gil.hpp"
#include "listed_arrays.hpp"

namespace leapfit::bindings {
namespace {

std::optional<ListedArrays> listed(const RFactor& source, const std::vector<Term>& terms, Index max_size,
                                   Index most_models) {
  const Factor& factor = source.factor;
  const StopToken stop([thread = PyThreadState_Get()] {
    with_gil(thread, check_signals);
    return false;
  });
  auto listing =
      without_gil([&] { return list_subsets(factor, source.tolerance, terms, max_size, most_models, stop); });
  if (!listing) return std::nullopt;
  return ListedArrays(std::move(*listing));
}

Doubles press(py::handle x, const py::array& y, const Weights& weights, const RFactor& source,
              const Flags& which, int threads) {
  const Factor& factor = source.factor;
  const Problem problem = as_problem(x, y, weights, factor.intercept);
  const Eigen::Map<const Membership> models(which.data(), which.shape(0), which.shape(1));
  return move_to_numpy(
      without_gil([&] { return press_norms(problem, factor, source.tolerance, models, threads); }));
}

}  // namespace

void bind_listing(py::module_& module) {
  bind_class<ListedArrays>(module, "Listing")
      .def_readonly("sizes", &ListedArrays::sizes)
      .def_readonly("ranks", &ListedArrays::ranks)
      .def_readonly("residual_norms", &ListedArrays::residual_norms)
      .def_readonly("errors", &ListedArrays::errors)
      .def_readonly("which", &ListedArrays::which)
      .def_readonly("aliased", &ListedArrays::aliased);
  module.def("list_subsets", &listed, py::kw_only(), "factor"_a, "terms"_a, "max_size"_a, "most_models"_a);
  module.def("press_norms", &press, py::kw_only(), "x"_a, "y"_a, "weights"_a, "factor"_a, "which"_a,
             "threads"_a);
}

}  // namespace leapfit::bindings

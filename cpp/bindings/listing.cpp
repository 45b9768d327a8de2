#include "leapfit/listing.hpp"

#include "convert.hpp"
#include "gil.hpp"

namespace leapfit::bindings {
namespace {

using Flags = py::array_t<bool, py::array::c_style | py::array::forcecast>;

std::vector<Indices> as_lists(py::handle lists) {
  std::vector<Indices> result;
  for (const py::handle list : lists) result.push_back(as_indices(list.cast<Positions>()));
  return result;
}

// Each term is (codings, switches, needs, role). Returns (sizes, which, residual norms), or None.
py::object listed(const py::tuple& fields, py::handle tolerance, const py::list& rules, Index max_size,
                  Index most_models) {
  const Factor factor = as_factor(fields);
  const Vector tolerances = as_tolerance(tolerance, factor.design());
  std::vector<ListedTerm> terms;
  for (const py::handle item : rules) {
    const auto rule = item.cast<py::tuple>();
    terms.push_back({as_lists(rule[0]), as_lists(rule[1]), as_indices(rule[2].cast<Positions>()),
                     static_cast<Term::Role>(rule[3].cast<int>())});
  }
  const auto poll = [thread = PyThreadState_Get()] { with_gil(thread, check_signals); };
  auto listing =
      without_gil([&] { return list_subsets(factor, tolerances, terms, max_size, most_models, poll); });
  if (!listing) return py::none();
  const Flags which({listing->which.rows(), listing->which.cols()}, listing->which.data());
  return py::make_tuple(to_numpy(std::move(listing->sizes)), which,
                        to_numpy(std::move(listing->residual_norms)));
}

py::array press(py::handle x, const py::array& y, py::handle weights, const py::tuple& fields,
                py::handle tolerance, const Flags& which, int threads) {
  const Factor factor = as_factor(fields);
  const Problem problem = as_problem(x, y, weights, factor.intercept);
  const Vector tolerances = as_tolerance(tolerance, factor.design());
  const Eigen::Map<const Membership> models(which.data(), which.shape(0), which.shape(1));
  return to_numpy(without_gil([&] { return press_norms(problem, factor, tolerances, models, threads); }));
}

}  // namespace

void bind_listing(py::module_& module) {
  module.def("list_subsets", &listed);
  module.def("press_norms", &press);
}

}  // namespace leapfit::bindings

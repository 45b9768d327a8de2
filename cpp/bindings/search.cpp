#include "leapfit/search.hpp"

#include "gil.hpp"
#include "listed_arrays.hpp"

namespace leapfit::bindings {
namespace {

struct SearchArrays : ListedArrays {
  using ListedArrays::ListedArrays;

  Doubles centred_coef;  // a column per model, with 0 for a design column that is out or aliased
  Doubles shift;
  Doubles objective_norms;
  Doubles lower_bounds;
  Flags exact;
  std::int64_t nodes = 0;
  py::object stopped_by;  // the exception from Ctrl-C or from `progress` that ended the search, or None
};

Listing as_listing(const std::vector<Subset>& subsets, Index design, Index intercept) {
  const Index count = length(subsets);
  Listing listing{{Vector(count), Vector(count), {}, {}}, Membership::Zero(count, design - intercept), {}};
  for (Index i = 0; i < count; ++i) {
    const Subset& subset = subsets[i];
    listing.fits.residual_norms[i] = subset.residual_norm;
    listing.fits.errors[i] = subset.error;
    listing.fits.ranks.push_back(length(subset.columns) - intercept);
    listing.fits.sizes.push_back(length(subset.terms));
    for (const Index column : subset.columns) {
      if (column >= intercept) listing.which(i, column - intercept) = true;
    }
    for (const Index column : subset.aliased) {
      if (listing.aliased.rows() == 0) listing.aliased.setZero(count, listing.which.cols());
      listing.which(i, column - intercept) = true;
      listing.aliased(i, column - intercept) = true;
    }
  }
  return listing;
}

SearchArrays as_arrays(SearchResult result, bool intercept) {
  const Index count = length(result.subsets);
  const Index design = result.shift.size() - 1;
  Matrix coef = Matrix::Zero(design, count);
  Vector objective_norms(count);
  Vector lower_bounds(count);
  Flags exact(count);
  for (Index i = 0; i < count; ++i) {
    const Subset& subset = result.subsets[i];
    coef.col(i)(subset.columns) = subset.centred_coef;
    objective_norms[i] = subset.objective_norm;
    lower_bounds[i] = subset.lower_bound;
    exact.mutable_at(i) = subset.exact;
  }
  SearchArrays arrays(as_listing(result.subsets, design, intercept));
  arrays.shift = move_to_numpy(std::move(result.shift));
  arrays.objective_norms = move_to_numpy(std::move(objective_norms));
  arrays.centred_coef = move_to_numpy(std::move(coef));
  arrays.lower_bounds = move_to_numpy(std::move(lower_bounds));
  arrays.exact = exact;
  arrays.nodes = result.nodes;
  return arrays;
}

// The source is a Factor or a Problem.
template <class Source>
SearchArrays search(const Source& source, const Vector& tolerance, SearchOptions options,
                    py::handle progress) {
  py::object error = py::none();
  const auto report = [&](const Progress& now) {
    try {
      check_signals();
      call_back(progress, now);
    } catch (const py::error_already_set& raised) {
      error = raised.value();
    }
    return error.is_none();
  };
  PyThreadState* const thread = PyThreadState_Get();
  options.keep_going = [&](const Progress& now) { return with_gil(thread, [&] { return report(now); }); };
  SearchArrays arrays =
      as_arrays(without_gil([&] { return best_subsets(source, tolerance, options); }), source.intercept);
  arrays.stopped_by = error;
  return arrays;
}

SearchArrays search_factor(const RFactor& source, SearchOptions options, py::handle progress) {
  return search(source.factor, source.tolerance, std::move(options), progress);
}

SearchArrays search_rows(py::handle x, const py::array& y, const Weights& weights, bool intercept,
                         const Tolerance& tolerance, SearchOptions options, py::handle progress) {
  const Problem problem = as_problem(x, y, weights, intercept);
  return search(problem, as_tolerance(tolerance, problem.design()), std::move(options), progress);
}

}  // namespace

void bind_search(py::module_& module) {
  py::enum_<Method>(module, "Method", py::module_local())
      .value("exhaustive", Method::exhaustive)
      .value("forward", Method::forward)
      .value("backward", Method::backward)
      .value("swap", Method::swap);
  bind_class<Progress>(module, "Progress")
      .def_readonly("seconds", &Progress::seconds)
      .def_readonly("nodes", &Progress::nodes)
      .def_readonly("sizes_proved", &Progress::sizes_proved)
      .def_readonly("sizes", &Progress::sizes);
  bind_class<SearchOptions>(module, "SearchOptions")
      .def(py::init<>())
      .def_readwrite("terms", &SearchOptions::terms)
      .def_readwrite("max_size", &SearchOptions::max_size)
      .def_readwrite("min_size", &SearchOptions::min_size)
      .def_readwrite("nbest", &SearchOptions::nbest)
      .def_readwrite("criterion", &SearchOptions::criterion)
      .def_readwrite("within", &SearchOptions::within)
      .def_readwrite("ridge", &SearchOptions::ridge)
      .def_readwrite("first_models", &SearchOptions::first_models)
      .def_readwrite("method", &SearchOptions::method)
      .def_readwrite("time_limit", &SearchOptions::time_limit)
      .def_readwrite("gap", &SearchOptions::gap)
      .def_readwrite("threads", &SearchOptions::threads)
      .def_readwrite("starting_models", &SearchOptions::starting_models);
  bind_class<SearchArrays, ListedArrays>(module, "SearchResult")
      .def_readonly("centred_coef", &SearchArrays::centred_coef)
      .def_readonly("shift", &SearchArrays::shift)
      .def_readonly("objective_norms", &SearchArrays::objective_norms)
      .def_readonly("lower_bounds", &SearchArrays::lower_bounds)
      .def_readonly("exact", &SearchArrays::exact)
      .def_readonly("nodes", &SearchArrays::nodes)
      .def_readonly("stopped_by", &SearchArrays::stopped_by);
  module.def("best_subsets", &search_factor, py::kw_only(), "factor"_a, "options"_a, "progress"_a);
  module.def("best_subsets_of_rows", &search_rows, "x"_a, "y"_a, "weights"_a, "intercept"_a, "tolerance"_a,
             py::kw_only(), "options"_a, "progress"_a);
}

}  // namespace leapfit::bindings

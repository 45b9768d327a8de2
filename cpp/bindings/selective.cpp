#include "leapfit/selective.hpp"

#include "convert.hpp"
#include "gil.hpp"

namespace leapfit::bindings {
namespace {

std::vector<std::vector<Stretch>> stretches(const RFactor& source, const SearchOptions& options,
                                            const Indices& columns, Index terms, double sigma,
                                            const std::vector<double>& reaches) {
  const StopToken stop([thread = PyThreadState_Get()] {
    with_gil(thread, check_signals);
    return false;
  });
  return without_gil([&] {
    return selection_stretches(source.factor, source.tolerance, options, columns, terms, sigma, reaches,
                               stop);
  });
}

}  // namespace

void bind_selective(py::module_& module) {
  bind_class<Stretch>(module, "Stretch")
      .def_readonly("start", &Stretch::from)
      .def_readonly("end", &Stretch::to);
  module.def("selection_stretches", &stretches, py::kw_only(), "factor"_a, "options"_a, "columns"_a,
             "terms"_a, "sigma"_a, "reaches"_a);
}

}  // namespace leapfit::bindings

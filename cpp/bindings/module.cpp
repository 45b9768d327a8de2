#include "convert.hpp"

PYBIND11_MODULE(LEAPFIT_MODULE, module) {
  using namespace leapfit;
  pybind11::register_local_exception<BadValue>(module, "BadValue", PyExc_ValueError);
  module.attr("DEFAULT_TOLERANCE") = kDefaultTolerance;
  bindings::bind_factor(module);
  bindings::bind_fit(module);
  bindings::bind_batch(module);
  bindings::bind_ranking(module);
  bindings::bind_listing(module);
  bindings::bind_search(module);
  bindings::bind_average(module);
  bindings::bind_selective(module);
}

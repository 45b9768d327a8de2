#include "leapfit/average.hpp"

#include "convert.hpp"
#include "gil.hpp"

namespace leapfit::bindings {
namespace {

struct AverageResult : Average {
  py::object stopped_by;  // the exception from Ctrl-C or from `progress` that ended the work, or None
};

AverageResult average(const RFactor& source, AverageOptions options, py::handle progress) {
  py::object error = py::none();
  PyThreadState* const thread = PyThreadState_Get();
  options.keep_going = [&](const AverageProgress& now) {
    return with_gil(thread, [&] {
      try {
        check_signals();
        call_back(progress, now.seconds, now.models, now.error);
      } catch (const py::error_already_set& raised) {
        error = raised.value();
      }
      return error.is_none();
    });
  };
  Average result = without_gil([&] { return average_subsets(source.factor, source.tolerance, options); });
  return {std::move(result), error};
}

template <class Values>
auto copy_of(Values Average::* member) {
  return [member](const AverageResult& self) { return to_numpy(self.*member); };
}

}  // namespace

void bind_average(py::module_& module) {
  py::enum_<AverageMethod>(module, "AverageMethod", py::module_local())
      .value("auto", AverageMethod::automatic)
      .value("exact", AverageMethod::exact)
      .value("sample", AverageMethod::sample);
  bind_class<AverageOptions>(module, "AverageOptions")
      .def(py::init<>())
      .def_readwrite("terms", &AverageOptions::terms)
      .def_readwrite("max_size", &AverageOptions::max_size)
      .def_readwrite("criterion", &AverageOptions::criterion)
      .def_readwrite("g", &AverageOptions::g)
      .def_readwrite("prior", &AverageOptions::prior)
      .def_readwrite("beta_binomial", &AverageOptions::beta_binomial)
      .def_readwrite("method", &AverageOptions::method)
      .def_readwrite("max_error", &AverageOptions::max_error)
      .def_readwrite("top_count", &AverageOptions::top_count)
      .def_readwrite("seed", &AverageOptions::seed)
      .def_readwrite("sweeps", &AverageOptions::sweeps)
      .def_readwrite("time_limit", &AverageOptions::time_limit)
      .def_readwrite("threads", &AverageOptions::threads);
  bind_class<AverageResult>(module, "AverageResult")
      .def_readonly("sampled", &AverageResult::sampled)
      .def_readonly("finished", &AverageResult::finished)
      .def_readonly("models", &AverageResult::models)
      .def_readonly("error", &AverageResult::error)
      .def_readonly("r_hat", &AverageResult::r_hat)
      .def_readonly("top_terms", &AverageResult::top_terms)
      .def_readonly("stopped_by", &AverageResult::stopped_by)
      .def_property_readonly("inclusion", copy_of(&Average::inclusion))
      .def_property_readonly("inclusion_std_err", copy_of(&Average::inclusion_std_err))
      .def_property_readonly("size_weights", copy_of(&Average::size_weights))
      .def_property_readonly("coef", copy_of(&Average::coef))
      .def_property_readonly("std_err", copy_of(&Average::std_err))
      .def_property_readonly("top_weights", copy_of(&Average::top_weights))
      .def_property_readonly("top_residual_norms", copy_of(&Average::top_residual_norms))
      .def_property_readonly("top_ranks", copy_of(&Average::top_ranks));
  module.def("average_subsets", &average, py::kw_only(), "factor"_a, "options"_a, "progress"_a);
}

}  // namespace leapfit::bindings

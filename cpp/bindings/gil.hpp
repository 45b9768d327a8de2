#pragma once

#include <pybind11/pybind11.h>

namespace leapfit::bindings {

template <class Work>
auto without_gil(const Work& work) {
  const pybind11::gil_scoped_release released;
  return work();
}

}  // namespace leapfit::bindings

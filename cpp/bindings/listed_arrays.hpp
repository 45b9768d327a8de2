// A list of models as NumPy arrays, with an entry or row for each. Listings and searches both return one.
#pragma once

#include "convert.hpp"
#include "leapfit/listing.hpp"

namespace leapfit::bindings {

using Flags = py::array_t<bool, py::array::c_style | py::array::forcecast>;

inline Flags to_flags(const Membership& flags) { return Flags({flags.rows(), flags.cols()}, flags.data()); }

struct ListedArrays {
  explicit ListedArrays(Listing listing)
      : sizes(to_numpy(std::move(listing.fits.sizes))),
        ranks(to_numpy(std::move(listing.fits.ranks))),
        residual_norms(to_numpy(std::move(listing.fits.residual_norms))),
        errors(to_numpy(std::move(listing.fits.errors))),
        which(to_flags(listing.which)) {
    if (listing.aliased.rows() > 0) aliased = to_flags(listing.aliased);
  }

  py::object sizes;
  py::object ranks;
  py::object residual_norms;
  py::object errors;
  py::object which;
  py::object aliased = py::none();
};

}  // namespace leapfit::bindings

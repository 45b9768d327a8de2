// A list of models as NumPy arrays, with an entry or row for each. Listings and searches both return one.
#pragma once

#include "convert.hpp"
#include "leapfit/listing.hpp"

namespace leapfit::bindings {

using Flags = py::array_t<bool, py::array::c_style | py::array::forcecast>;

inline Flags to_flags(const Membership& flags) { return Flags({flags.rows(), flags.cols()}, flags.data()); }

struct ListedArrays {
  explicit ListedArrays(Listing listing)
      : sizes(move_to_numpy(std::move(listing.fits.sizes))),
        ranks(move_to_numpy(std::move(listing.fits.ranks))),
        residual_norms(move_to_numpy(std::move(listing.fits.residual_norms))),
        errors(move_to_numpy(std::move(listing.fits.errors))),
        which(to_flags(listing.which)) {
    if (listing.aliased.rows() > 0) aliased = to_flags(listing.aliased);
  }

  Positions sizes;
  Positions ranks;
  Doubles residual_norms;
  Doubles errors;
  Flags which;
  std::optional<Flags> aliased;
};

}  // namespace leapfit::bindings

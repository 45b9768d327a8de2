#include <algorithm>

#include "leapfit/batch.hpp"

namespace leapfit {

Solutions::Solutions(const Problem& shape, Index count, Extras extras)
    : coef(shape.design() * shape.responses, count),
      unit_std_err(shape.design(), count),
      residual_norm(shape.responses, count),
      model_norm(shape.responses, count),
      shift(extras.predictor || extras.inverse ? shape.table.cols() : 0, count),
      centred_coef(extras.predictor ? coef.rows() : 0, count),
      inverse(extras.inverse ? shape.design() * shape.design() : 0, count),
      log_weights(count),
      nobs(count),
      rank(count),
      deficient_r(extras.predictor ? count : 0) {}

void Solutions::record(Index fit, const Factor& factor, const Solution& solution) {
  // Copies a field into the fit's column, and fills the rest with zeros.
  const auto put = [fit](Matrix& to, const auto& from) {
    double* const column = to.data() + fit * to.rows();
    for (Index i = 0; i < to.rows(); ++i) column[i] = i < from.size() ? from.data()[i] : 0;
  };
  put(coef, solution.coef);
  put(unit_std_err, solution.unit_std_err);
  put(residual_norm, solution.residual_norm);
  put(model_norm, solution.model_norm);
  put(shift, solution.shift);
  put(centred_coef, solution.centred_coef);
  put(inverse, solution.inverse);
  log_weights[fit] = factor.log_weights;
  nobs[fit] = factor.nobs;
  rank[fit] = solution.rank();
  if (!deficient_r.empty() && solution.rank() < factor.design()) deficient_r[fit] = factor.r;
}

void Solutions::record_no_rows(Index fit) {
  for (Matrix* field : {&coef, &residual_norm, &model_norm, &shift, &centred_coef, &inverse}) {
    std::fill_n(field->data() + fit * field->rows(), field->rows(), kNaN);
  }
  unit_std_err.col(fit).setZero();
  log_weights[fit] = 0;
  nobs[fit] = 0;
  rank[fit] = 0;
}

}  // namespace leapfit

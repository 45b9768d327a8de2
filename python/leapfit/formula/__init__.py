"""R's formulas: from text and a data frame to the columns that the core fits.

Text becomes a syntax tree (`parser`) and then a `Formula` of terms (`algebra`, `terms`). Data become a
`Frame` of values (`reading`, `frames`), from which a `Dataset` computes the variables (`evaluation`). A
`Sample` is the rows that are fitted, and a `Design` is a formula's columns on a sample (`coding`).
"""

from leapfit.formula.dataset import Dataset
from leapfit.formula.design import INTERCEPT, Design
from leapfit.formula.frames import Frame, open_frame
from leapfit.formula.sample import Sample, choose_sample
from leapfit.formula.terms import Formula, Term, read_formula

__all__ = [
    "INTERCEPT",
    "Dataset",
    "Design",
    "Formula",
    "Frame",
    "Sample",
    "Term",
    "choose_sample",
    "open_frame",
    "read_formula",
]

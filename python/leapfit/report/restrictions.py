"""The test of a linear hypothesis, as car prints it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from leapfit._rformat.code import wrap_code
from leapfit._rformat.numbers import Number, format_number, format_p_values
from leapfit.inference.hypotheses import LinearHypothesis
from leapfit.report.layout import visible
from leapfit.report.tables import anova_table
from leapfit.report.view import View


class LinearHypothesisView(View[LinearHypothesis]):
    digits = 5

    def lines(self) -> list[str]:
        test = self.result
        first, *rest = wrap_code(test.formula)
        models = ["Model 1: restricted model", f"Model 2: {first}", *rest]
        equations = [visible(text).replace("= -", "= - ").replace(" + ", "  + ") for text in test.equations]
        table = anova_table(["1", "2"], self._comparison(), self.digits)
        return ["", "Linear hypothesis test:", *equations, "", *models, "", *table, *map(visible, test.notes)]

    def _comparison(self) -> dict[str, list[Number]]:
        test = self.result
        count, df = test.df
        columns: dict[str, list[Number]] = {"Res.Df": [df + count, df]}
        if test.rss is None or test.sum_of_squares is None:
            columns["Df"] = [None, count]
        else:
            columns["RSS"] = [test.rss + test.sum_of_squares, test.rss]
            columns |= {"Df": [None, count], "Sum of Sq": [None, test.sum_of_squares]}
        return columns | {"F": [None, test.statistic], "Pr(>F)": [None, test.p_value]}

    def above(self) -> Sequence[str]:
        return [f"Linear hypothesis test: {self.result.formula}"]

    def below(self) -> Sequence[str]:
        return [f"{label}: {value}" for label, value in self._joint_test().items()] + [*self.notes()]

    def footer(self) -> Mapping[str, str]:
        return {**self._joint_test(), **super().footer()}

    def _joint_test(self) -> dict[str, str]:
        test = self.result
        df = " and ".join(map(format_number, test.df))
        [p] = format_p_values([test.p_value], 4)
        return {f"F on {df} DF": format_number(test.statistic, self.digits), "p-value": p}

    def notes(self) -> Sequence[str]:
        return self.result.notes

"""R's term operators: multiplying out the right-hand side of a formula."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from leapfit.formula.limits import MAX_EXPANSION, MAX_TERMS
from leapfit.formula.syntax import Call, Chain, Node, Number, Parentheses, String, Symbol, Unary

Terms = dict[frozenset[str], None]  # an ordered set; a term is the set of its variables' labels

_OPERATORS = frozenset(["+", "-", "*", "/", ":", "^", "%in%"])


def combines_terms(node: Node) -> bool:
    """Whether the node is an operation on terms. Anything else is a variable, to be evaluated."""
    if isinstance(node, Chain):
        return node.operators[-1] in _OPERATORS
    return isinstance(node, Parentheses) or (isinstance(node, Unary) and node.operator != "!")


def term_level(node: Node) -> Iterator[Node]:
    """The operations on terms, and the variables that they join."""
    yield node
    if combines_terms(node):
        for child in node.children:
            yield from term_level(child)


def is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "offset"


def _leading_variable(node: Chain) -> int:
    """How many leading operands form one variable, as `a %% 2` does in `a %% 2 %in% b`."""
    return 1 + max(
        (i + 1 for i, operator in enumerate(node.operators) if operator not in _OPERATORS), default=0
    )


class Expansion:
    """The terms of a right-hand side, in R's order: by degree, and then as they arose."""

    def __init__(self, right: Node) -> None:
        self.variables: dict[str, Node] = {}  # in order of first appearance, removed ones included
        self.intercept = True
        self.idle: list[Node] = []  # what follows a minus, and has no term to remove
        self._work = 0
        self.terms = sorted(self._expand(right, adding=True), key=len)

    def _expand(self, node: Node, adding: bool) -> Terms:
        if not combines_terms(node):
            return self._leaf(node, adding)
        if isinstance(node, Unary) and node.operator == "-":
            return self._remove({}, node.children[0], adding)
        if not isinstance(node, Chain):
            return self._expand(node.children[0], adding)
        used = _leading_variable(node)
        first = node.children[0] if used == 1 else Chain(node.operators[: used - 1], node.children[:used])
        terms = self._expand(first, adding)
        for operator, operand in zip(node.operators[used - 1 :], node.children[used:], strict=True):
            if operator == "-":
                terms = self._remove(terms, operand, adding)
            elif operator == "^":
                terms = self._power(terms, operand)
            else:
                terms = self._combine(operator, terms, self._expand(operand, adding))
            self._check_count(terms)
        return terms

    def _leaf(self, node: Node, adding: bool) -> Terms:
        if isinstance(node, Number):
            if node.value not in (0, 1):
                raise ValueError(
                    f"{node.text} cannot be a term: only 0 and 1 can. Put arithmetic inside I(), as in "
                    f"I({node.text} * x), and a column's name in backticks, as in `{node.text}`"
                )
            self.intercept = (node.value == 1) == adding
            return {}
        if isinstance(node, String):
            raise ValueError(f"the string {node.text} cannot be a term; a column's name goes in backticks")
        if isinstance(node, Symbol):  # NULL, or a dot that stands for no column
            return {}
        self.variables.setdefault(node.text, node)
        return {frozenset([node.text]): None}

    def _remove(self, terms: Terms, node: Node, adding: bool) -> Terms:
        unwanted = self._expand(node, not adding)
        if unwanted and not any(term in terms for term in unwanted):
            self.idle.append(node)
        for term in unwanted:
            if term not in terms and len(term) == 1 and is_offset(self.variables[min(term)]):
                raise ValueError(f"there is no {min(term)} to remove; to subtract one, write offset(-x)")
            terms.pop(term, None)
        return terms

    def _combine(self, operator: str, left: Terms, right: Terms) -> Terms:
        if operator == ":":
            return self._cross(left, right)
        if operator == "%in%":
            return self._cross(left, [frozenset[str]().union(*right)])
        if operator == "+":
            left |= right
            return left
        if not left:  # as in R, where 1 * x and 1/x have no terms
            return left
        if operator == "*":
            return left | right | self._cross(left, right)
        return left | self._cross([frozenset[str]().union(*left)], right)

    def _power(self, base: Terms, exponent: Node) -> Terms:
        if not (isinstance(exponent, Number) and exponent.value >= 2 and exponent.value.is_integer()):
            raise ValueError(
                f"invalid power {exponent.text} in the formula: ^ crosses terms, and takes a whole number "
                f"from 2. For arithmetic, write I(x^{exponent.text})"
            )
        terms = base
        for _ in range(min(int(exponent.value) - 1, len(base))):
            terms = self._cross(base, terms)
        return terms

    def _cross(self, left: Iterable[frozenset[str]], right: Iterable[frozenset[str]]) -> Terms:
        right = list(right)
        size = sum(map(len, right))
        terms: Terms = {}
        for term in left:
            self._work += len(term) * len(right) + size
            if self._work > MAX_EXPANSION:
                raise ValueError(f"the formula is too large: expanding it takes over {MAX_EXPANSION:,} steps")
            terms |= dict.fromkeys(map(term.union, right))
            self._check_count(terms)
        return terms

    @staticmethod
    def _check_count(terms: Terms) -> None:
        if len(terms) > MAX_TERMS:
            raise ValueError(f"the formula expands to more than {MAX_TERMS:,} terms, which is the limit")

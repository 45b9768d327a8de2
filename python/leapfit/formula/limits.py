"""How large a formula and its model may be. Each limit lies above real use and is checked early."""

MAX_CHARACTERS = 100_000
MAX_EXPANDED_CHARACTERS = 1_000_000  # that repeated dots may add
MAX_NESTING = 64  # operators, calls and parentheses inside one another; a long sum counts once
MAX_TERMS = 10_000
MAX_EXPANSION = 10_000_000  # variables handled in multiplying out one formula
MAX_COLUMNS = 5_000
MAX_PRODUCTS = 2_000_000_000  # numbers held for interactions, which unlike other columns need memory
MAX_PLAIN_LEVELS = 1_000  # of a column that the formula does not wrap in factor()
MAX_LEVELS = 100_000  # of any factor, even one that only passes through an expression
MAX_DEGREE = 94  # of a polynomial; R's polynomial contrasts stop there too
MAX_SEQUENCE = 100_000  # the length of a:b inside a call

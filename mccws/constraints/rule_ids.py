"""The ids of the default rules, and the constraint that each one writes."""

import numpy as np

from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, SOFT_NO_BOUNDARY, UNKNOWN

RULES = (
    ("no rule", UNKNOWN),
    ("whitespace", BOUNDARY),
    ("grapheme cluster", NO_BOUNDARY),
    ("emoji, or a combining mark with no base", BOUNDARY),
    ("run of letters", NO_BOUNDARY),
    ("number", NO_BOUNDARY),
    ("unit, ratio or ambiguous comma", UNKNOWN),
    ("clause punctuation", BOUNDARY),
    ("code of letters and digits", SOFT_NO_BOUNDARY),
    ("connector, leading point or trailing +", SOFT_NO_BOUNDARY),
    ("trailing ++ or #", NO_BOUNDARY),
    ("subscript, superscript or exponent", NO_BOUNDARY),
    ("date, fraction or time", SOFT_NO_BOUNDARY),
    ("change of script", BOUNDARY),
    ("edge of a term", BOUNDARY),
)
(
    NO_RULE,
    WHITESPACE,
    CLUSTER,
    ISOLATED_CLUSTER,
    LETTER_RUN,
    NUMBER,
    AMBIGUOUS,
    CLAUSE_PUNCTUATION,
    CODE,
    CONNECTOR,
    SUFFIX,
    EXPONENT,
    DATE_OR_TIME,
    SCRIPT_CHANGE,
    TERM_EDGE,
) = range(len(RULES))
RULE_CONSTRAINTS = np.array([constraint for _, constraint in RULES], np.int8)

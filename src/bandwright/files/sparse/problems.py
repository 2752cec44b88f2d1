"""What the kernels can find wrong. They return a code and a place; the words are here."""

from bandwright.core.arrays import LARGEST_VALUE
from bandwright.files.labels import MOST_LABELS

(
    FINE,
    TABLE_FULL,
    NOT_TEXT,
    NO_BAR,
    NOT_ONE_CLASS,
    NOT_A_PAIR,
    NOT_A_NUMBER,
    TOO_LARGE,
    SUM_TOO_LARGE,
) = range(9)

MESSAGES = {
    TABLE_FULL: f"with {{}}, there are more than {MOST_LABELS:,} distinct labels. Check --format.",
    NOT_TEXT: "{} holds a control character. Save the file as UTF-8 text, or check --format.",
    NO_BAR: "the line that starts with {} has no '|'. Write it as 'label | features'.",
    NOT_ONE_CLASS: (
        "{} is not a class label. Bandit logs and cost-sensitive, multi-label or multi-line"
        " examples cannot be simulated; start each line with its one right class."
    ),
    NOT_A_PAIR: "{} is not index:value. Correct it, or check --format.",
    NOT_A_NUMBER: "{} does not end in a number. Write values like 1234.5.",
    TOO_LARGE: f"{{}} is infinite or beyond {LARGEST_VALUE:g}. Correct it or leave it out.",
    SUM_TOO_LARGE: f"a repeated feature adds up to more than {LARGEST_VALUE:g}. Correct it.",
}

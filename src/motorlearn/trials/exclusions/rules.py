"""The grammar of a rule. A rule is matched against a few patterns, and never run as code."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from motorlearn.errors import InputError, option
from motorlearn.options import names

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
QUOTED = r"'[^']*'|\"[^\"]*\"|`[^`]*`"
SIGNS = {"=": "==", "≠": "!=", "≤": "<=", "≥": ">="}
LONGEST, LONGEST_REASON = 2000, 200
BY_EYE = re.compile(r"by eye(?P<blind>, blind)?: (?P<reason>[^;]+)")
COMPARISON = re.compile(
    rf"(?P<people>people with )?(?P<column>{QUOTED}|[^<>=!≠≤≥]+?) ?"
    r"(?P<sign>[<>=!]=|[<>=≠≤≥]) ?(?P<value>.+)",
    re.IGNORECASE,
)
SIZE = re.compile(r"\|(.+)\||abs\((.+)\)", re.IGNORECASE)
LABEL = re.compile(rf" ?({QUOTED}|[^,<>=!'\"`]+) ?(?:,|$)")
SHARE = re.compile(rf"({NUMBER}) ?%", re.IGNORECASE)
IN_SDS = re.compile(
    rf"(?P<limit>{NUMBER}) ?SDs? from (?:the |a )?(?:(?:own |person's (?:own )?)?mean|"
    r"moving (?P<centre>median|mean|average) of (?P<window>\d{1,6})(?: trials)?)",
    re.IGNORECASE,
)
FORMS = (
    "A rule is one comparison, and is never run as code. Write it like one of these: 'rt > 1', "
    "'|response| > 90', 'hit == no', 'response > 3 SD from moving median of 5', "
    "'rt > 3 SD from own mean', 'lost > 20%', 'people with age > 65', 'subject == s3, s7'."
)


@dataclass(frozen=True)
class Comparison:
    """A column against a limit, or against labels. `is_size` drops the column's sign."""

    stage: ClassVar[int] = 0
    column: str
    sign: str
    values: tuple[str, ...]
    is_size: bool = False
    of_people: bool = False

    @property
    def is_limit(self) -> bool:
        return self.sign not in ("==", "!=")

    def __str__(self) -> str:
        column = f"|{_written(self.column)}|" if self.is_size else _written(self.column)
        values = ", ".join(map(_written, self.values))
        return f"{'people with ' if self.of_people else ''}{column} {self.sign} {values}"


@dataclass(frozen=True)
class Deviation:
    """So many SDs from the `centre` of a moving window; or, without one, from the person's mean."""

    stage: ClassVar[int] = 1
    column: str
    limit: float
    centre: str = "mean"
    window: int | None = None

    def __str__(self) -> str:
        origin = f"moving {self.centre} of {self.window}" if self.window else "own mean"
        return f"{_written(self.column)} > {self.limit:.15g} SD from {origin}"


@dataclass(frozen=True)
class Lost:
    """People by the percentage of their trials that are excluded or unmeasured."""

    stage: ClassVar[int] = 2
    sign: str
    percent: float

    def __str__(self) -> str:
        return f"lost {self.sign} {self.percent:.15g}%"


@dataclass(frozen=True)
class ByEye:
    """The trials that were marked for one reason. They come with this as `exclusion_reason`."""

    stage: ClassVar[int] = 0
    reason: str
    is_blind: bool = False

    @classmethod
    def of(cls, reason: str, is_blind: bool) -> "ByEye":
        text = _tidy(reason.replace(";", ",")[:LONGEST_REASON])
        return cls(text or "no reason given", bool(is_blind))

    def __str__(self) -> str:
        return f"by eye{', blind' if self.is_blind else ''}: {self.reason}"


Rule: TypeAlias = Comparison | Deviation | Lost | ByEye


def parse_rules(given: str | Sequence[str]) -> list[Rule]:
    """Each rule once, in the order in which they act. The text of a rule parses to that rule."""
    return sorted(dict.fromkeys(map(parse_rule, names(given))), key=lambda rule: rule.stage)


def refusal(rule: object, problem: str) -> InputError:
    return InputError(f'{option("exclude", of="read")}, the rule "{str(rule)[:100]}": {problem}')


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("−", "-").split())


def parse_rule(given: str) -> Rule:
    text = _tidy(str(given))
    if marked := BY_EYE.fullmatch(text):
        return ByEye(marked["reason"], bool(marked["blind"]))
    # A semicolon parts the entries of `read_with`.
    found = COMPARISON.fullmatch(text) if len(text) <= LONGEST and ";" not in text else None
    if not found:
        raise refusal(text, f"it cannot be read. {FORMS}")
    column, sign, value = found["column"], SIGNS.get(found["sign"], found["sign"]), found["value"]
    if column.casefold() == "lost" and (share := SHARE.fullmatch(value)):
        if sign not in (">", ">=") or not 0 < float(share[1]) < 100:
            raise refusal(text, "give a share between 0 and 100%, as in 'lost > 20%'.")
        return Lost(sign, float(share[1]))
    size = SIZE.fullmatch(column)
    column = _unquoted((size[1] or size[2]).strip() if size else column)
    if (in_sds := IN_SDS.fullmatch(value)) and sign == ">" and not (size or found["people"]):
        return _deviation(text, column, in_sds)
    rule = Comparison(column, sign, _values(value), bool(size), bool(found["people"]))
    if not rule.values or (rule.is_limit and not re.fullmatch(NUMBER, value, re.IGNORECASE)):
        hint = "A limit is one number, with a decimal point and no unit. " if rule.is_limit else ""
        raise refusal(text, f"it cannot be read. {hint}{FORMS}")
    if rule.is_limit:  # so that 1.0 and 1 make the same rule
        return Comparison(column, sign, (f"{float(value):.15g}",), rule.is_size, rule.of_people)
    return rule


def _deviation(text: str, column: str, found: re.Match[str]) -> Deviation:
    limit, window = float(found["limit"]), int(found["window"]) if found["window"] else None
    if limit <= 0:
        raise refusal(text, "give a number of SDs above 0.")
    if window is not None and (window < 3 or window % 2 == 0):
        raise refusal(text, "a window is centred on its trial, so give an odd number from 3 up.")
    centre = "median" if (found["centre"] or "").casefold() == "median" else "mean"
    return Deviation(column, limit, centre, window)


def _values(text: str) -> tuple[str, ...]:
    """The labels between commas; none, if anything else is there."""
    labels = [] if LABEL.sub("", text) else LABEL.findall(text)
    return tuple(_unquoted(label.strip()) for label in labels)


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(QUOTED, text) else text


def _written(text: str) -> str:
    if text and not re.search(r"[,<>=!≠≤≥|'\"`]", text):
        return text
    quote = next((quote for quote in "'\"" if quote not in text), "`")
    return f"{quote}{text}{quote}"

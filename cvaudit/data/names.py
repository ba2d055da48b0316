"""What a column's name suggests. Names only ever add to the evidence of the values."""

import re
from collections.abc import Collection

_IDENTIFIER = {"id", "ids", "uid", "uuid", "guid", "identifier", "mrn"}
_INDIVIDUALS = {
    *("subject", "subj", "patient", "participant", "person", "individual", "respondent", "animal"),
    *("user", "customer", "client", "speaker", "author", "writer", "player", "student", "employee", "donor"),
    *("volunteer", "infant", "contestant", "athlete", "rat", "mouse", "dog", "cow", "pig", "chick", "bird"),
}
_SITES = {"site", "centre", "center", "clinic", "hospital", "lab", "school", "ward"}
_THINGS = _INDIVIDUALS | {
    *("account", "household", "rater", "firm", "company", "store", "shop", "hospital"),
    *("device", "machine", "sensor", "robot", "engine", "vehicle", "station"),
    *("session", "recording", "dialogue", "conversation", "document", "video", "slide"),
    *("litter", "herd", "farm", "village", "plate", "wafer", "specimen"),
}
_MAKES = {"company", "device", "engine", "vehicle"}
_PLACES = _SITES | {
    *("country", "countries", "nation", "state", "states", "province", "region", "county", "district"),
    *("city", "town", "municipality", "commune", "location", "branch", "plot", "block", "well", "field"),
    *("team", "club", "family", "institution", "university", "ticker", "symbol", "entity", "unit", "case"),
    *("batch", "lot", "run", "trial", "replicate", "group", "cluster", "product", "item", "tree", "series"),
    *("business", "organisation", "organization", "provider", "vendor", "seller", "outlet", "building"),
}
_MEASURES = {
    *("age", "amt", "amount", "area", "price", "cost", "fee", "income", "salary", "wage", "value", "balance"),
    *("total", "sum", "count", "cnt", "ct", "qty", "quantity", "score", "rate", "ratio", "pct", "percent"),
    *(
        "size",
        "length",
        "width",
        "height",
        "weight",
        "wt",
        "depth",
        "distance",
        "speed",
        "temp",
        "temperature",
    ),
    *(
        "pressure",
        "duration",
        "tenure",
        "years",
        "months",
        "weeks",
        "days",
        "hours",
        "minutes",
        "dose",
        "gdp",
    ),
    *(
        "population",
        "pop",
        "rank",
        "rating",
        "mean",
        "avg",
        "median",
        "min",
        "max",
        "std",
        "capacity",
        "educ",
    ),
    *("education", "experience", "exper", "limit", "volume", "sales", "views", "votes", "points", "sqft"),
}
_PLACEHOLDER = re.compile(r"(?:[A-Za-z]{1,3}|feature|column|attribute|Unnamed:)?[ _]?\d+", re.IGNORECASE)
_NUMBERING = {"no", "nr", "num", "number", "code", "key", "name"}
_CATEGORIES = {
    *("type", "category", "cat", "class", "status", "kind", "label", "level", "method", "reason", "grade"),
    *("country", "state", "region", "city", "currency", "language", "channel", "colour", "color", "brand"),
    *("industry", "sector", "occupation", "job", "title", "genre"),
}
_CLOCKS = {"date", "datetime", "timestamp", "time", "year", "quarter", "month", "week", "day", "period"}
_PERIODS = {"season", "semester", "decade", "weekday", "hour"}
_LIFE_EVENT = re.compile(
    r"birth(?!s)|\b(dob|born|bday|built|founded|establish\w+|hired?|join(ed)?|since|"
    r"sign(ed)? ?up|regist\w+|expir\w+)\b"
)
_CALENDAR_PARTS = {
    **dict.fromkeys(("year", "yr", "yyyy"), "year"),
    **dict.fromkeys(("quarter", "qtr"), "quarter"),
    **dict.fromkeys(("month", "mon", "mo", "mm"), "month"),
    **dict.fromkeys(("week", "wk"), "week"),
    **dict.fromkeys(("day", "dd"), "day"),
    **dict.fromkeys(("hour", "hr"), "hour"),
}
_MONTHS_AND_DAYS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september", "october"),
    *("november", "december", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
)
_ENDS_IN_ID = re.compile(r"\w\w[dfghnstw]id$")  # "childid", but not "paid", "acid" or "valid"
_NUMBERED = re.compile(r"\w{3,}(num|nr|code)")  # "provnum", "hhcode"
_ANY_HINT = re.compile("|".join(sorted(_IDENTIFIER | _THINGS | _CLOCKS)))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def names_make(name: str) -> bool:
    """Whether a name reads like "company" or "engine": alone, as often a make or a size as one thing."""
    words = _words(name)
    return bool(words) and words[0] in _MAKES and words[1:] in ([], ["name"])


def names_entity(name: str) -> bool:
    """Whether a name reads like "patient", "userId" or "store_no", and not like "type_id"."""
    words = _words(name)
    if not words or (_CATEGORIES | _CLOCKS).intersection(words) or names_make(name):
        return False
    if words[-1] in _IDENTIFIER or words[0] in _IDENTIFIER:
        return True
    stem = "".join(words[:-1] if len(words) > 1 and words[-1] in _NUMBERING else words)
    return stem.removesuffix("id") in _THINGS or bool(_ENDS_IN_ID.search(words[-1]))


def names_individual(name: str) -> bool:
    return names_entity(name) and any(word.removesuffix("id") in _INDIVIDUALS for word in _words(name))


def names_site(name: str) -> bool:
    return bool(_SITES.intersection(_words(name))) and not names_category(name)


def names_place(name: str, is_text: bool = False) -> bool:
    """Whether a name reads like "country" or "batch": an entity in one table, and a category in the next."""
    words = [word for word in _words(name) if word not in _NUMBERING]
    if words[-1:] == ["area"]:  # a number is its size
        return is_text
    if not words or names_measure(name):
        return False
    return words[-1] in _PLACES or words[0] in _PLACES - {"state"} or bool(_NUMBERED.fullmatch(words[-1]))


def names_measure(name: str) -> bool:
    return bool(_MEASURES.intersection(_words(name))) and not names_entity(name)


def is_placeholder(name: str) -> bool:
    """Whether a name says nothing, as "x3" and "V12" do."""
    return bool(_PLACEHOLDER.fullmatch(name))


def names_category(name: str) -> bool:
    """Whether a name reads like "product_type". "class" alone may be a school class."""
    return bool(_CATEGORIES.intersection(_words(name)) - {"class"})


def names_time(name: str) -> bool:
    words = _words(name)
    if words == ["t"]:
        return not name[-1].isdigit()  # t1 and t2 are just two columns
    return (
        bool(words)
        and words[-1] in _CLOCKS | {"t", "ts", "dt", "step", "yr", "trend", "julian", "julday"}
        and not names_life_event(name)
    )


def names_period(name: str) -> bool:
    """Whether a name reads like a time, or like a part of one that need not put the rows in order."""
    return names_time(name) or bool(_PERIODS.intersection(_words(name)[-1:]))


def names_months_or_days(values: Collection[object]) -> bool:
    """Whether a column's distinct values are "Jan", "Feb" and so on, or the days of the week."""
    starts = (str(value).lower().strip(" .") for value in values)
    return all(
        len(start) >= 3 and any(name.startswith(start) for name in _MONTHS_AND_DAYS) for start in starts
    )


def names_life_event(name: str) -> bool:
    """Whether a date describes the row's subject, as a birth date does, and not when it was observed."""
    return bool(_LIFE_EVENT.search(" ".join(_words(name))))


def calendar_part(name: str) -> tuple[str, str]:
    """Split "sale_month" into ("sale", "month"); the second is empty for any other name."""
    words = _words(name)
    parts = [_CALENDAR_PARTS[word] for word in words if word in _CALENDAR_PARTS]
    return " ".join(w for w in words if w not in _CALENDAR_PARTS), parts[0] if len(parts) == 1 else ""


def hints(name: str) -> bool:
    return bool(_ANY_HINT.search(name.lower())) and (names_entity(name) or names_time(name))

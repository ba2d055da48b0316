"""Keeps the table's values out of other people's error messages, since reports get shared."""

import re

from cvaudit.facts.dataset import Dataset

# Quoted text, or a word that holds a digit or a capital. The number of a fold is ours.
_SUSPECT = re.compile(r"""(['"])(.*?)\1|(?<![\w@.-])(?<!fold )(?=[\w@.-]*[\dA-Z@])\w(?:[\w@.-]*\w)?""")
_LONGEST = 300


def without_values(text: str, data: Dataset) -> str:
    text = " ".join(text.split())
    suspects = {match[2] or match[0] for match in _SUSPECT.finditer(text)}
    ids = {name for entity in data.entities for name in entity.columns}
    numbers = {int(word) for word in suspects if word.isdecimal() and len(word) < 19}
    values: set[str] = set()
    for name, column in data.table.frame.items():
        if column.dtype.kind in "iu" or (name in ids and column.dtype.kind == "f"):
            # Small numbers are mostly the error's own counts.
            found = column[column.isin([n for n in numbers if n >= 100 or name in ids])]
            values |= {str(int(value)) for value in found.unique()}
        elif column.dtype.kind in "OT":
            texts = column.astype(str)
            values |= set(texts[texts.isin(suspects)].unique())
    text = _SUSPECT.sub(lambda match: "'...'" if (match[2] or match[0]) in values else match[0], text)
    text = re.sub(r"\[+[^\]']*\d[^\]]*\]*", "[...]", text)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}...)"

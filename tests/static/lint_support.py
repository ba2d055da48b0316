import json

IMPORTS = """\
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
scaler = StandardScaler()
X = load_rows()
"""
LEAK = "X = scaler.fit_transform(X)\n"
SPLIT = "train, test = train_test_split(X)\n"
SCRIPT = IMPORTS + LEAK + SPLIT
SOUND = IMPORTS + SPLIT + "train, test = scaler.fit_transform(train), scaler.transform(test)\n"


def notebook(*cells):
    """None stands for a Markdown cell."""
    listed = [
        {"cell_type": "code" if code else "markdown", "source": (code or "# Notes").splitlines(keepends=True)}
        for code in cells
    ]
    return json.dumps({"nbformat": 4, "cells": listed}, ensure_ascii=False, indent=1)


def places(document):
    return [(finding["cell"], finding["line"]) for finding in document["findings"]]

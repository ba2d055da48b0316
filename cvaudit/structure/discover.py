"""Looks for the groups and the time axis that nobody declared."""

import numpy as np
import pandas as pd

from cvaudit.facts import Dataset, Entity, Facts, TimeAxis
from cvaudit.model import Statement
from cvaudit.structure.calendar import find_stamps
from cvaudit.structure.clock import Clock, find_clock, within_time
from cvaudit.structure.entities import Key
from cvaudit.structure.key_search import choose, find_keys, text_part
from cvaudit.structure.keys import build_entity
from cvaudit.structure.sample import overview
from cvaudit.structure.serial import Series
from cvaudit.structure.timeline import build_time_axis


def discover(facts: Facts) -> None:
    """Add what is found to `facts.data`."""
    data = facts.data
    sample = data.once(overview)
    stamps, ambiguous = find_stamps(sample)
    keys = find_keys(sample, {stamp.line for stamp in stamps} | set(ambiguous))
    run = sample if sample.is_whole else sample.take(np.arange(5000))
    in_file = Series(run, np.arange(run.size))
    clock = find_clock(sample, stamps, keys, in_file)
    data.debug=keys,clock,in_file
    if clock:
        keys = [key for key in keys if not within_time(key, clock, in_file)]
    return choose(keys), clock

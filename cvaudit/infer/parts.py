"""Fits the inferred structure to rows that come from several tables, or that stand for files."""

import numpy as np

from cvaudit.data import Dataset, Entity, Structure


def with_parts(data: Dataset, structure: Structure) -> Structure:
    if data.parts and (data.files or not data.parts.column) and (time := structure.time) and not time.columns:
        structure = structure.swapping(time, None)  # cvaudit put the rows in this order
    # Too few copies to change the folds for can still fill a small part, and moving them costs little.
    if (data.parts or data.files) and structure.copies and structure.copies not in structure.dependences:
        structure = structure.swapping(None, structure.copies)
    for entity in structure.entities if data.files else ():
        if (
            not entity.declared
            and data.files
            and entity.columns == [data.files.column]
            and _is_no_id(data, entity)
        ):
            structure = structure.swapping(entity, None)
    return structure


def _is_no_id(data: Dataset, entity: Entity) -> bool:
    """Whether this part of the file names is the class, as in cat_17.jpg, or a whole name, as 17.jpg is."""
    if entity.count >= len(data.table[entity.columns[0]].labels) and data.files:
        return bool(len(np.unique(data.files.paths)) > entity.count)
    return bool(data.target and data.target.is_classes and entity.count <= len(data.target.classes))

"""What the rows are: their target, entities, time and order."""

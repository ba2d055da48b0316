"""One module a rule, named after it. Each has `check(facts)`, which yields its results."""

"""What all operations share: the case, its id, selectors, rules and outcomes."""

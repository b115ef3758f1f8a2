"""Element types, numeric rules, tags and layouts."""

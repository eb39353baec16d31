"""A tree for people: rules, reasons, importances, text and pictures."""

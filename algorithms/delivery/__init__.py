"""The tools that hand a map over: a printed sheet, and files for the field."""

"""Every tool, through every interface, beside its peer. `race.main` runs it."""

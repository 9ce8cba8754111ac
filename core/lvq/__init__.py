"""Learning vector quantisation: classes taught by labelled samples (the basalt paper)."""

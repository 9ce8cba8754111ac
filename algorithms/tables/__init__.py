"""Vector layers and tables as a kind of data."""

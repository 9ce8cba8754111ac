"""Seismic records: from files to windows, and the jobs that train on and classify them."""

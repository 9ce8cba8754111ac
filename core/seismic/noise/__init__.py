"""Noise fingerprints: learning which source a window of seismic noise comes from."""

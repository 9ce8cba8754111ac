"""The files that make a result open styled in QGIS."""

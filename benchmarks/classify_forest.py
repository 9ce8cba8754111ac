"""What a user would script: 100 trees on the layers at the outcrops, applied strip by strip."""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window
from sklearn.ensemble import RandomForestClassifier

_STRIP = 32


def main(files: list[str]) -> None:
    features = json.loads(Path("outcrops.geojson").read_text())["features"]
    places = [feature["geometry"]["coordinates"] for feature in features]
    units = [feature["properties"]["unit"] for feature in features]
    rasters = [rasterio.open(file) for file in files]
    values = np.hstack([list(raster.sample(places)) for raster in rasters])
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(values, units)
    profile = rasters[0].profile | {"dtype": "uint8", "nodata": 0}
    with rasterio.open("out.tif", "w", **profile) as out:
        for top in range(0, out.height, _STRIP):
            window = Window(0, top, out.width, min(_STRIP, out.height - top))
            cells = np.column_stack([raster.read(1, window=window).ravel() for raster in rasters])
            out.write(forest.predict(cells).reshape(-1, out.width), 1, window=window)


if __name__ == "__main__":
    main(sys.argv[1:])

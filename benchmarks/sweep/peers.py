"""What a competent user would write to cluster grids, 3D models and tables: fit on a sample as
large as ours, with at most as many starts, and write the labels alone. Imports are inside the
functions, so that a whole process pays only for those that its job needs."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers

CRS = "EPSG:32633"
LAYERS = [f"layer{number}.tif" for number in range(6)]
MODELS = ["den.mod", "res.mod"]
FIELDS = ["Rb", "Sr", "Zr", "Nb", "Ba", "La", "Ce", "Nd", "Sm", "Yb"]
SAMPLE = 50_000
# The 3D models' levels, the elevation of their top, and each level's thickness
LEVELS, TOP, THICKNESS = 100, 400, 12.5
_BLOCK = 2**14

# (cells, layers), and what writes a label for each cell
Data = tuple[Floats, Callable[[Integers], None]]


def write_raster(name: str, bands: Any, transform: Any, crs: str | None = CRS) -> None:
    """(bands, rows, columns), compressed as our own outputs are, and on every core."""
    import rasterio

    count, height, width = bands.shape
    options = {"tiled": True, "compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
    options |= {"interleave": "band", "predictor": 3 if bands.dtype.kind == "f" else 1}
    with rasterio.open(
        name, "w", "GTiff", width, height, count, crs, transform, bands.dtype, **options
    ) as raster:
        raster.write(bands)


def read_grids() -> tuple[Floats, Any]:
    """(layers, rows, columns), and the transform."""
    import rasterio

    with rasterio.open(LAYERS[0]) as first:
        bands, transform = np.empty((len(LAYERS), *first.shape), "float32"), first.transform
    for band, name in zip(bands, LAYERS, strict=True):
        with rasterio.open(name) as raster:
            raster.read(1, out=band)
    return bands, transform


def values_at(name: str, bands: Floats, transform: Any) -> tuple[Floats, list[str]]:
    """The layers' values at the points of a GeoJSON file, and the points' rocks."""
    points = json.loads(Path(name).read_text())["features"]
    places = [~transform @ tuple(each["geometry"]["coordinates"]) for each in points]
    columns, rows = np.array(places).astype(int).T
    return bands[:, rows, columns].T, [each["properties"]["rock"] for each in points]


def _as_cells(bands: Floats, transform: Any) -> Data:
    def write(labels: Integers) -> None:
        write_raster("out.tif", (labels.astype("uint8") + 1).reshape(bands[:1].shape), transform)

    return bands.reshape(len(bands), -1).T, write


def _volume() -> Data:
    from discretize import TensorMesh

    mesh = TensorMesh.read_UBC("mesh.msh")
    cells = np.column_stack([mesh.read_model_UBC(name) for name in MODELS])
    return cells, lambda labels: mesh.write_model_UBC("out.mod", labels + 1)


def _table() -> Data:
    heading, *lines = Path("points.csv").read_text().splitlines()

    def write(labels: Integers) -> None:
        rows = (f"{line},{n + 1}\n" for line, n in zip(lines, labels.tolist(), strict=True))
        Path("out.csv").write_text(f"{heading},class\n{''.join(rows)}")

    return np.loadtxt(lines, delimiter=","), write


def _layer() -> Data:
    from qgis.core import QgsFeatureSink, QgsField, QgsProcessingContext, QgsVectorLayer
    from qgis.core import QgsProcessingUtils as Utils
    from qgis.PyQt.QtCore import QMetaType

    layer = QgsVectorLayer(str(Path("points.gpkg").resolve()))
    features = list(layer.getFeatures())
    rows = [feature.attributes() for feature in features]

    def write(labels: Integers) -> None:
        fields, context = layer.fields(), QgsProcessingContext()
        fields.append(QgsField("class", QMetaType.Type.Int))
        output = str(Path("out.gpkg").resolve())
        sink, _ = Utils.createFeatureSink(output, context, fields, layer.wkbType(), layer.crs())
        for feature, row, label in zip(features, rows, labels.tolist(), strict=True):
            feature.setAttributes([*row, label + 1])
        sink.addFeatures(features, QgsFeatureSink.Flag.FastInsert)

    return np.array(rows)[:, 1:], write


_READERS: dict[str, Callable[[], Data]] = {
    "grids": lambda: _as_cells(*read_grids()),
    "volume": _volume,
    "table": _table,
    "layer": _layer,
}


def sampled(cells: Floats) -> tuple[Floats, Floats, Floats]:
    """A sample in standard scores, with its mean and standard deviation."""
    chosen = np.random.default_rng(0).choice(len(cells), min(SAMPLE, len(cells)), replace=False)
    sample = cells[chosen]
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    return (sample - mean) / spread, mean, spread


def in_blocks(cells: Floats, work: Callable[[Floats], Any], size: int = _BLOCK) -> Any:
    return np.concatenate([work(cells[n : n + size]) for n in range(0, len(cells), size)])


def nearest(cells: Floats, centres: Floats, mean: Floats, spread: Floats) -> Integers:
    centres = centres.astype(cells.dtype)
    halves = (centres**2).sum(axis=1) / 2
    found = in_blocks(cells, lambda part: (halves - (part - mean) / spread @ centres.T).argmin(1))
    return np.asarray(found)


def _centres(sample: Floats, clusters: int, starts: int = 20) -> Floats:
    from sklearn.cluster import KMeans

    return np.asarray(KMeans(clusters, n_init=starts, random_state=0).fit(sample).cluster_centers_)


def save_model(kind: str, clusters: int) -> None:
    sample, mean, spread = sampled(_READERS[kind]()[0])
    np.savez(f"{kind}.npz", centres=_centres(sample, clusters, 1), mean=mean, spread=spread)


def kmeans(kind: str, clusters: str) -> None:
    cells, write = _READERS[kind]()
    sample, mean, spread = sampled(cells)
    write(nearest(cells, _centres(sample, int(clusters)), mean, spread))


def gmm(kind: str, clusters: str) -> None:
    from sklearn.mixture import GaussianMixture

    cells, write = _READERS[kind]()
    sample, mean, spread = sampled(cells)
    # One start, since nine whole ones take far longer than ours, most of which stop early.
    mixture = GaussianMixture(int(clusters), random_state=0).fit(sample.astype(float))
    write(in_blocks(cells, lambda part: mixture.predict((part - mean) / spread)))


def som(kind: str) -> None:
    from minisom import MiniSom

    cells, write = _READERS[kind]()
    sample, mean, spread = sampled(cells)
    network = MiniSom(12, 10, sample.shape[1], sigma=3, random_seed=0)
    network.train(sample, 10_000, random_order=True)
    write(nearest(cells, network.get_weights().reshape(120, -1), mean, spread))


def choosek(kind: str) -> None:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    sample, scores = sampled(_READERS[kind]()[0])[0], []
    for clusters in range(2, 13):
        labels = KMeans(clusters, n_init=3, random_state=0).fit_predict(sample)
        scores.append(silhouette_score(sample, labels, sample_size=2000, random_state=0))
    np.savetxt("out.csv", scores)


def _saved_model(kind: str) -> Any:
    return np.load(f"{kind.replace('layer', 'table')}.npz")


def apply(kind: str) -> None:
    cells, write = _READERS[kind]()
    write(nearest(cells, **_saved_model(kind)))


def group(kind: str) -> None:
    from scipy.cluster.hierarchy import fcluster, ward

    (cells, write), model = _READERS[kind](), _saved_model(kind)
    write((fcluster(ward(model["centres"]), 3, "maxclust") - 1)[nearest(cells, **model)])


def subdivide(kind: str) -> None:
    (cells, write), model = _READERS[kind](), _saved_model(kind)
    labels = nearest(cells, **model)
    inside = cells[labels == 0]
    sample, mean, spread = sampled(inside)
    labels[labels == 0] = len(model["centres"]) * nearest(inside, _centres(sample, 2), mean, spread)
    write(labels)


def _lvq1(values: Floats, classes: Integers) -> tuple[Floats, Integers]:
    """Eight prototypes of each class, and thirty epochs."""
    random = np.random.default_rng(0)
    chosen = np.concatenate([np.flatnonzero(classes == each)[:8] for each in np.unique(classes)])
    prototypes, owners = values[chosen], classes[chosen]
    for rate in np.linspace(0.1, 0.003, 30):
        for row in random.permutation(len(values)):
            gaps = values[row] - prototypes
            winner = np.einsum("ij,ij->i", gaps, gaps).argmin()
            prototypes[winner] += (rate if owners[winner] == classes[row] else -rate) * gaps[winner]
    return prototypes, owners


def _logged(cells: Floats) -> tuple[Floats, list[str]]:
    """The 3D models' values at the logged points, and the points' rocks."""
    from discretize import TensorMesh

    text = np.loadtxt("logs.csv", str, delimiter=",", skiprows=1)
    inside = TensorMesh.read_UBC("mesh.msh").point2index(text[:, 1:4].astype(float))
    return cells[inside], text[:, -1].tolist()


def _with_training(kind: str) -> tuple[Data, Floats, Integers]:
    """The data, and the values and classes of its known points."""
    if kind == "grids":
        grids = read_grids()
        data, (values, rocks) = _as_cells(*grids), values_at("training.geojson", *grids)
    elif kind == "volume":
        data = _volume()
        values, rocks = _logged(data[0])
    else:
        data = _READERS[kind]()
        text = np.loadtxt("training.csv", str, delimiter=",", skiprows=1)
        values, rocks = text[:, :-1].astype(float), text[:, -1].tolist()
    return data, values, np.unique(rocks, return_inverse=True)[1]


def classify(kind: str) -> None:
    """A hundred trees, on every core. Their accuracy is out of bag, which needs no refitting."""
    from sklearn.ensemble import RandomForestClassifier

    (cells, write), values, classes = _with_training(kind)
    forest = RandomForestClassifier(oob_score=True, n_jobs=-1, random_state=0).fit(values, classes)
    np.savetxt("out.txt", [forest.oob_score_])
    write(in_blocks(cells, forest.predict, 8 * _BLOCK))


def lvq(kind: str) -> None:
    (cells, write), values, classes = _with_training(kind)
    mean, spread = values.mean(axis=0), values.std(axis=0)
    scores, right = (values - mean) / spread, []
    for fold in range(5):
        held = np.arange(len(values)) % 5 == fold
        prototypes, owners = _lvq1(scores[~held], classes[~held])
        right.append(owners[nearest(values[held], prototypes, mean, spread)] == classes[held])
    np.savetxt("out.txt", [np.concatenate(right).mean()])
    prototypes, owners = _lvq1(scores, classes)
    write(owners[nearest(cells, prototypes, mean, spread)])

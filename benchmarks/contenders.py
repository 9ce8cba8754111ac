"""The raster suite. Each command runs in the stack's folder and writes a class GeoTIFF."""

from __future__ import annotations

from .suite import Contender, Suite

NAMES = [f"layer{number}" for number in range(6)]
FILES = " ".join(f"{name}.tif" for name in NAMES)
_FILTERED = "GRASS and r.neighbors"
_MIXED = [f"{'degrees-' * (number >= 3)}{name}.tif" for number, name in enumerate(NAMES)]


def grass_route(files: list[str], majority: bool = False) -> str:
    """Linked rather than imported, and exported with our own light compression.

    A `majority` filter over 5 × 5 cells stands for spatial context.
    """
    result = "filtered" if majority else "classes"
    mode = "r.neighbors input=classes output=filtered method=mode size=5"
    steps = [
        *(
            f"r.external input={file} output={name}"
            for file, name in zip(files, NAMES, strict=True)
        ),
        f"g.region raster={NAMES[0]}",
        f"i.group group=g subgroup=g input={','.join(NAMES)}",
        "i.cluster group=g subgroup=g signaturefile=s classes=8",
        "i.maxlik group=g subgroup=g signaturefile=s output=classes",
        *([mode] if majority else []),
        f"r.out.gdal -c input={result} output=out.tif type=Byte "
        "createopt=TILED=YES,COMPRESS=DEFLATE,ZLEVEL=1",
    ]
    return f"grass --tmp-location {files[0]} --exec sh -c '{' && '.join(steps)}'"


def _warp_then_grass() -> str:
    """Bilinear like ours, and on both cores."""
    grid = "-t_srs EPSG:32633 -tr 25 25 -te $(cat extent.txt)"
    options = "-overwrite -r bilinear -multi -wo NUM_THREADS=ALL_CPUS -co TILED=YES"
    aligned = [file.replace("degrees-", "warped-") for file in _MIXED]
    warps = [
        f"gdalwarp {grid} {options} {a} {b}" for a, b in zip(_MIXED, aligned, strict=True) if a != b
    ]
    return " && ".join([*warps, grass_route(aligned)])


def _command(verb: str, options: str, spatial: int = 0) -> str:
    """Cells are classified alone, as the peers do, unless `spatial` is given."""
    options += "" if verb == "apply" else f" --spatial {spatial}"
    return f"lithocluster {verb} {FILES} {options} --output out.tif"


def _processing(tool: str, options: str) -> str:
    inputs = " ".join(f"INPUT={name}.tif" for name in NAMES)
    return f"qgis_process run lithocluster:{tool} -- {inputs} {options} SPATIAL=0 OUTPUT=out.tif"


CONTENDERS = [
    Contender("GRASS", grass_route(FILES.split()), ("grass", "grass-core")),
    Contender("scikit-learn", f"python -m lithocluster.benchmarks.plain_sklearn out.tif {FILES}"),
    Contender(
        "SAGA",
        f"saga_cmd imagery_classification 1 -GRIDS '{FILES.replace(' ', ';')}' "
        "-CLUSTER out.tif -NCLUSTER 8 -NORMALISE 1",
        ("saga_cmd", "saga"),
    ),
    Contender(
        "OTB SOM",
        "otbcli_SOMClassification -in all.vrt -out out.tif uint8 -sx 12 -sy 10 -ts 100000",
        ("otbcli_SOMClassification", "otb-bin"),
    ),
    Contender("kmeans", _command("kmeans", "--clusters 8 --model model.json"), peer="GRASS"),
    Contender("kmeans, k chosen", _command("kmeans", ""), peer="GRASS"),
    Contender(
        "kmeans with a report",
        _command("kmeans", "--clusters 8 --report out.html") + " && test -s out.html",
        peer="kmeans",
    ),
    Contender(
        "a later report",
        f"(test -f kept.tif || lithocluster kmeans {FILES} --clusters 8 --output kept.tif) && "
        "lithocluster report kept.tif --output out.html",
        peer="kmeans with a report",
        output="out.html",
    ),
    Contender(
        "choosek", f"lithocluster choosek {FILES} --spatial 0 && touch out.tif", peer="kmeans"
    ),
    Contender("iwkmeans", _command("iwkmeans", "--clusters 8"), peer="kmeans"),
    Contender(_FILTERED, grass_route(FILES.split(), majority=True), ("grass", "grass-core")),
    Contender("sharp contacts", _command("kmeans", "--clusters 8", 1), peer=_FILTERED),
    Contender("domains", _command("kmeans", "--clusters 8 --spatial-scale 200", 1), peer=_FILTERED),
    Contender("gmm", _command("gmm", "--clusters 8"), peer="kmeans"),
    Contender("som", _command("som", "--columns 12 --rows 10"), peer="OTB SOM"),
    Contender("apply", _command("apply", "--model model.json"), peer="GRASS"),
    Contender(
        "kmeans, Python API",
        f"python -c 'import lithocluster, sys; "
        f'lithocluster.kmeans(sys.argv[1:], clusters=8, spatial=0, output="out.tif")\' {FILES}',
        peer="GRASS",
    ),
    Contender("gdalwarp, then GRASS", _warp_then_grass(), ("grass", "grass-core gdal-bin")),
    Contender(
        "kmeans, three layers reprojected",
        f"lithocluster kmeans {' '.join(_MIXED)} --clusters 8 --spatial 0 --output out.tif",
        peer="gdalwarp, then GRASS",
    ),
    Contender("QGIS start-up", "qgis_process help lithocluster:kmeans && touch out.tif"),
    Contender("kmeans, Processing", _processing("kmeans", "CLUSTERS=8"), peer="GRASS"),
    Contender("som, Processing", _processing("som", "COLUMNS=12 ROWS=10"), peer="OTB SOM"),
]

SUITE = Suite(
    CONTENDERS,
    generator="stack",
    side=4096,
    further_ratios=[("kmeans", "scikit-learn"), ("kmeans", "SAGA")],
)

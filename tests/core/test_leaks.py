"""No secret of a source, and no folder's name, reaches what a run writes or says."""

import json
import shutil
import socket
import subprocess
import sys
import traceback
from pathlib import Path
from urllib.parse import quote

import pytest
from osgeo import gdal

import lithocluster
from lithocluster import cli
from lithocluster.core.errors import InputError, LithoClusterError
from lithocluster.core.formats.driver import Layer
from lithocluster.core.pipeline.provenance import read_provenance
from lithocluster.core.redaction import (
    default_names,
    file_name,
    public_layer_name,
    redact,
    redact_source,
)
from lithocluster.tests.support.surveys import units, write, write_all

SECRET = "SECRET"
# In a process of its own, since GDAL can hold Python's lock while it waits for an answer
SERVER = """
import http.server, pathlib, re

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name, _, query = self.path[1:].partition("?")
        file = pathlib.Path(name)
        # GDAL looks for sidecars by adding to the query, which spoils the signature.
        if not file.is_file() or query not in ("", "sig=SECRET&v=1.0", "sig=a/SECRET.b"):
            return self.send_error(403)
        data = whole = file.read_bytes()
        span = re.fullmatch(r"bytes=(\\d+)-(\\d+)", self.headers.get("Range", ""))
        self.send_response(206 if span else 200)
        if span:
            first, last = int(span[1]), min(int(span[2]), len(whole) - 1)
            data = whole[first : last + 1]
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(whole)}")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    do_HEAD = do_GET

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""
ADDRESSES = {
    "query": lambda host, file: f"/vsicurl/http://{host}/{file}?sig={SECRET}&v=1.0",
    "slash": lambda host, file: f"/vsicurl/http://{host}/{file}?sig=a/{SECRET}.b",
    "user": lambda host, file: f"http://me:{SECRET}@{host}/{file}",
    "options": lambda host, file: (
        "/vsicurl?url=" + quote(f"http://{host}/{file}?sig={SECRET}&v=1.0", safe="")
    ),
}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    layers = units()[0]
    write_all(folder, layers | {"res_10m": layers["K"], "res_20m": layers["K"] + 1})
    (folder / "text.tif").write_text("not a raster")
    (folder / "cut.tif").write_bytes((folder / "K.tif").read_bytes()[:3000])
    points = [
        {"type": "Feature", "geometry": None, "properties": {"Cu": n % 2 + n / 99, "Zn": n / 7}}
        for n in range(40)
    ]
    (folder / "s.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": points}))
    command = [sys.executable, "-S", "-c", SERVER]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, **pipes) as server:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("no_proxy", "127.0.0.1")
            yield f"127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


@pytest.fixture(params=ADDRESSES)
def address(request, host):
    return lambda file: ADDRESSES[request.param](host, file)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def run(processing, log):
    from qgis.core import QgsProcessingFeedback

    class Recorded(QgsProcessingFeedback):
        def pushInfo(self, text, *rest):
            log.append(text)

        pushWarning = reportError = pushInfo

    return lambda tool, **given: processing.run(f"lithocluster:{tool}", given, feedback=Recorded())


def outputs(folder):
    names = {"output": "c.tif", "report": "r.html", "summary": "s.csv", "model": "m.json"}
    return {key: str(folder / name) for key, name in names.items()}


def holding(word, folder):
    files = [file for file in folder.iterdir() if file.is_file()]
    assert files
    return [file.name for file in files if word.encode() in file.read_bytes()]


def told(error):
    return "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    ("source", "file", "layer"),
    [
        ("https://h/a/K.tif?sig=SECRET/x.tif", "K.tif", "K"),
        ("https://h:8443/K.tif?SECRET", "K.tif", "K"),
        ("https://h/K.tif?user=a@b&sig=SECRET", "K.tif", "K"),
        ("https://me:SECRET?/#@h/K.tif", "K.tif", "K"),
        ("https://h/K.tif;session=SECRET", "K.tif", "K"),
        ("https://h/download/SECRET", "remote source", "remote source"),
        ("/vsizip/{/vsicurl/https://h/a.zip?sig=SECRET}/K.tif", "K.tif", "K"),
        ("/vsicurl?header.Key=SECRET&url=https%3A%2F%2Fh%2FK.tif", "K.tif", "K"),
        ("/vsicrypt/key=SECRET,file=/data/K.tif", "K.tif", "K"),
        ('NETCDF:"/vsicurl/https://h/all.nc?sig=SECRET":Th', "all.nc", "Th"),
        ("PG:host=h password='a SECRET:b/c.tif' table=mag", "mag", "mag"),
        ("""dbname='d' password='SECRET' table="public"."soil" (geom)""", "soil", "soil"),
        ("georaster:me/SECRET@h:1521/db,mag", "remote source", "remote source"),
        ("<GDAL_WMS><UserPwd>me:SECRET</UserPwd></GDAL_WMS>", "remote source", "remote source"),
    ],
)
def test_a_source_goes_by_its_file_grid_or_table(source, file, layer):
    assert (file_name(source), default_names(source)[1]) == (file, layer)
    assert Layer(source, source).name == layer
    assert Layer(source, "K survey 2024").name == "K survey 2024"
    assert SECRET not in redact_source(f"{source}: failed", source)


@pytest.mark.parametrize(
    "text",
    ["k=5 seed=1", "Cu:Zn=2", "Cu? 5%", "such as tcp://HOST:8786, or", '"/data/a=b/K.tif" is gone'],
)
def test_other_text_is_left_alone(text):
    assert redact(text) == text


def test_a_table_of_a_file_keeps_its_name(tmp_path):
    (tmp_path / "soil.gpkg").touch()
    assert public_layer_name("soil", f"{tmp_path / 'soil.gpkg'}|layername=soil") == "soil"


def test_the_api_writes_no_secret(tmp_path, address, kmeans, log, capfd):
    result = kmeans(
        [address("K.tif"), address("Th.tif")], reference=address("K.tif"), **outputs(tmp_path)
    )
    assert result.model.layers == ("K", "Th")
    assert holding(SECRET, tmp_path) == []
    assert "Th.tif" in (tmp_path / "r.html").read_text("utf-8")
    assert SECRET not in str([log, capfd.readouterr()])


def test_3d_slices_and_a_dem_give_no_secret(tmp_path, address, log):
    slices = [address("res_10m.tif"), address("res_20m.tif")]
    given = outputs(tmp_path) | {"dem": address("K.tif"), "feedback": log.feedback}
    assert lithocluster.kmeans3d(slices, clusters=2, **given).model.layers == ("res",)
    assert holding(SECRET, tmp_path) == []
    assert not log.mentions(SECRET)


@pytest.mark.parametrize("file", ["text.tif", "absent.tif"])
def test_an_error_names_the_file_alone(address, kmeans, file, capfd):
    with pytest.raises(InputError, match=f'"{Path(file).stem}" cannot be read') as caught:
        kmeans(address(file))
    assert SECRET not in told(caught.value) + str(capfd.readouterr())


def test_an_address_behind_a_vrt_is_not_quoted(tmp_path, survey, host, kmeans):
    path = tmp_path / "K.vrt"
    gdal.Translate(str(path), str(survey[0]), format="VRT").FlushCache()
    source = f"/vsicurl/http://{host}/text.tif?sig={SECRET}&amp;v=1.0"
    path.write_text(
        path.read_text(encoding="utf-8").replace('"1">in/K.tif', f'"0">{source}'), encoding="utf-8"
    )
    with pytest.raises(InputError, match=r"text\.tif") as caught:
        kmeans(path)
    assert SECRET not in told(caught.value)


@pytest.mark.parametrize("password", [SECRET, f"'a {SECRET}'", f"a {SECRET}"])
def test_a_database_s_password_is_not_quoted(closed_port, kmeans, password):
    with pytest.raises(InputError, match='"mag" cannot be read') as caught:
        kmeans(f"PG:host=127.0.0.1 port={closed_port} dbname=d table=mag password={password}")
    assert SECRET not in told(caught.value)


def test_the_command_quotes_no_address(tmp_path, survey, address, capfd):
    output = ["--output", str(tmp_path / "c.tif")]
    assert cli.run(["kmeanstable", address("s.csv"), "--output", str(tmp_path / "c.csv")]) == 1
    assert cli.run(["apply", str(survey[0]), "--model", address("m.json"), *output]) == 1
    assert SECRET not in str(capfd.readouterr())


@pytest.mark.parametrize("scheme", ["tcp://", ""])
def test_a_scheduler_s_password_is_not_quoted(survey, closed_port, monkeypatch, scheme):
    distributed = pytest.importorskip("distributed")

    def refuse(address, **options):
        raise ValueError(f"invalid address {address!r}")

    monkeypatch.setattr(distributed, "Client", refuse)
    scheduler = f"{scheme}me:{SECRET}@127.0.0.1:{closed_port}"
    with pytest.raises(LithoClusterError, match=f"127.0.0.1:{closed_port}") as caught:
        lithocluster.kmeans(survey, scheduler=scheduler)
    assert SECRET not in told(caught.value)


def test_processing_writes_no_secret(tmp_path, address, run, log):
    from qgis.core import QgsRasterLayer

    layers = [address("K.tif"), QgsRasterLayer(address("Th.tif"), "Thorium")]
    files = {key.upper(): path for key, path in outputs(tmp_path).items()}
    run("kmeans", INPUT=layers, REFERENCE=address("K.tif"), CLUSTERS=3, **files)
    assert read_provenance(tmp_path / "c.tif")[0].layers == ("K", "Thorium")
    assert holding(SECRET, tmp_path) == []
    assert not log.mentions(SECRET)


def test_processing_names_a_table_without_its_secret(tmp_path, address, run, log):
    given = {"OUTPUT": str(tmp_path / "c.gpkg"), "REPORT": str(tmp_path / "r.html")}
    run("kmeanstable", INPUT=address("s.geojson"), CLUSTERS=2, **given)
    assert holding(SECRET, tmp_path) == []
    assert not log.mentions(SECRET)


@pytest.mark.parametrize("tool", ["kmeans", "kmeanstable", "polygons"])
def test_processing_refuses_a_source_without_quoting_it(address, run, log, tool):
    from qgis.core import QgsProcessingException

    source = address("absent.tif")
    with pytest.raises(QgsProcessingException) as caught:
        run(tool, INPUT=[source] if tool == "kmeans" else source, OUTPUT="TEMPORARY_OUTPUT")
    assert SECRET not in str([caught.value, log])


def test_only_open_options_that_choose_what_is_read_are_kept(tmp_path, survey, run):
    source = f"{survey[0]}|option:GEOREF_SOURCES=INTERNAL|option:USER_PWD={SECRET}"
    run("kmeans", INPUT=[source], OUTPUT=str(tmp_path / "c.tif"), REPORT=str(tmp_path / "r.html"))
    [layer] = read_provenance(tmp_path / "c.tif")[1].files["input"]
    assert (layer.source, layer.open_options) == (str(survey[0]), {"GEOREF_SOURCES": "INTERNAL"})
    assert holding(SECRET, tmp_path) == []


def found_input(result):
    return Path(read_provenance(result)[1].files["input"][0].source)


@pytest.mark.parametrize(
    "folder", ["project/out", "project/out/acme", "project/acme", "home/someone/acme/a/b"]
)
def test_inputs_are_found_after_a_move_though_no_folder_is_named(tmp_path, folder):
    for name in (folder, "project/out", "project/other", "archive/old"):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
    source = write(tmp_path / folder / "K.tif", units()[0]["K"])
    shutil.copy(source, tmp_path / "project/other")
    out = tmp_path / "project/out"
    lithocluster.kmeans(source, clusters=2, **outputs(out))
    assert [holding(word, out) for word in ("acme", "someone", tmp_path.name)] == [[], [], []]
    assert found_input(out / "c.tif") == source
    moved = (tmp_path / "project").rename(tmp_path / "archive/old/moved")
    expected = tmp_path / folder.replace("project", "archive/old/moved") / "K.tif"
    assert found_input(moved / "out/c.tif") == expected


def test_a_sidecar_with_a_relative_path_finds_its_input(tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "1"
    document = json.loads((stored / "result.tif.model.json").read_text("utf-8"))
    document["inputs"]["files"]["input"][0]["file"] = "../grids/K.tif"
    for name in ("out", "grids"):
        (tmp_path / name).mkdir()
    shutil.copy(stored / "K.tif", tmp_path / "grids")
    (tmp_path / "out/c.tif.model.json").write_text(json.dumps(document))
    assert found_input(tmp_path / "out/c.tif") == tmp_path / "grids/K.tif"


@pytest.mark.parametrize("form", ["--bogus {}", "--bogus={}", "--clusters {}", "--clusters={}"])
def test_a_wrong_command_line_is_quoted_without_secrets(address, form, capfd):
    with pytest.raises(SystemExit):
        cli.run(["kmeans", "K.tif", "--output", "c.tif", *form.format(address("Th.tif")).split()])
    message = capfd.readouterr().err.splitlines()[-1]
    assert SECRET not in message
    assert "Th.tif" in message and form[:7] in message


def test_an_address_for_a_file_on_disk_is_refused_unquoted(survey, address, tmp_path):
    (tmp_path / "a.den").write_text("1\n2\n")
    with pytest.raises(InputError, match=r'"a\.msh" is not on disk') as mesh:
        lithocluster.kmeans3d(tmp_path / "a.den", mesh=address("a.msh"))
    with pytest.raises(InputError, match=r'"s\.geojson" is not on disk') as shapes:
        lithocluster.lvq(survey, address("s.geojson"), class_field="rock")
    assert SECRET not in told(mesh.value) + told(shapes.value)


def test_gdal_prints_no_secret_while_processing_reads_a_damaged_raster(address, run, capfd):
    from qgis.core import QgsProcessingException

    with pytest.raises(QgsProcessingException, match="cannot be read"):
        run("kmeans", INPUT=[address("cut.tif")], OUTPUT="TEMPORARY_OUTPUT")
    assert SECRET not in str(capfd.readouterr())


def test_a_mistyped_table_of_a_file_is_named(tmp_path, run):
    from qgis.core import QgsProcessingException

    (tmp_path / "soil.gpkg").touch()
    with pytest.raises(QgsProcessingException, match=r"soil\.gpkg\|layername=soyl not found"):
        run("kmeanstable", INPUT=f"{tmp_path}/soil.gpkg|layername=soyl", OUTPUT="TEMPORARY_OUTPUT")

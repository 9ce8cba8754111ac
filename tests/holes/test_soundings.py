"""Inverted soundings as intervals."""

import numpy as np
import pandas as pd
import pytest

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.tests.support.holes import bent_line
from lithocluster.tests.support.surveys import real

WIDE = bent_line()
BARE = WIDE.drop(columns=["THK_1", "THK_2"])
# The half-space is as thick as the layer above it.
EXPECTED = [
    [x, y, z, 10**layer + number]
    for number, (x, y) in enumerate(zip(WIDE["X"], WIDE["Y"], strict=True))
    for layer, z in ((1, 195), (2, 180), (3, 160))
]


def numbered(name, *values):
    return BARE.assign(**{f"{name}_{number}": value for number, value in enumerate(values, 1)})


def long_form(**depths):
    x, y, _, rho = np.transpose(EXPECTED)
    layers = {name: np.tile(values, 5) for name, values in depths.items()}
    return pd.DataFrame({"Line": 7, "X": x, "Y": y, "TOPO": 200, "RHO": rho} | layers)


FORMS = {
    "thicknesses": WIDE,
    "tops": numbered("DEP_TOP", 0, 10, 30),
    "bases": numbered("DEP_BOT", 10, 30),
    "elevations": numbered("ELEV", 200, 190, 170),
    "from zero": WIDE.rename(columns={f"RHO_{n + 1}": f"RHO[{n}]" for n in range(3)}),
    "long, from and to": long_form(depth_top=[0, 10, 30], depth_bottom=[10, 30, 50]),
    "long, tops": long_form(depth=[0, 10, 30]),
    "long, middles": long_form(depth=[5, 20, 40], thickness=[10, 20, 20]),
    "long, shuffled": long_form(depth=[0, -10, -30]).sample(frac=1, random_state=0),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_layer_lands_at_its_place(form, tmp_path):
    given, output = tmp_path / "inversion.csv", tmp_path / "layers.csv"
    FORMS[form].to_csv(given, index=False)
    lithocluster.soundings(given, output=output)
    layers = pd.read_csv(output)[["x", "y", "z", "RHO"]]
    assert sorted(layers.to_numpy().tolist()) == sorted(EXPECTED)


def test_layers_below_the_depth_of_investigation_are_left_out_unless_asked_for():
    table = WIDE.assign(DOI_STANDARD=[5, 15, 35, 35, 35])
    assert lithocluster.soundings(table).to_frame()["sounding"].tolist()[:4] == [1, 2, 2, 3]
    assert len(lithocluster.soundings(table, keep_deep=True).to_frame()) == 15


def test_only_the_property_is_clustered():
    result = lithocluster.kmeanstable(lithocluster.soundings(WIDE).to_frame(), clusters=3)
    assert result.model.layers == ("RHO",)
    assert result.classes.tolist() == [1, 2, 3] * 5


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (BARE, {}, "no thicknesses or depths for its 3 layers"),
        (WIDE, {"properties": "SIGMA"}, "SIGMA"),
        (WIDE[["Line", "X", "Y", "TOPO"]], {}, "neither numbered columns"),
        (WIDE.drop(columns="X"), {}, "easting"),
    ],
)
def test_a_table_that_lacks_something_is_refused_with_the_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        lithocluster.soundings(table, **options)


def test_ausaem_has_the_file_s_own_conductivities_and_depths():
    (path,) = real("soundings/ausaem", pattern="*.dat")
    numbers, layers = np.loadtxt(path), lithocluster.soundings(path).to_frame()
    np.testing.assert_allclose(layers["conductivity (S/m)"], numbers[:, 22:52].ravel())
    bases = layers["to (m)"].to_numpy().reshape(100, 30)
    np.testing.assert_allclose(bases[:, :29], numbers[:, 52:81].cumsum(axis=1), atol=1e-3)


def test_an_aarhus_export_gives_its_resistivities():
    layers = lithocluster.soundings(*real("soundings/aarhus", pattern="*.xyz")).to_frame()
    assert layers["sounding"].nunique() == 7
    assert layers.loc[0, ["RHO_I", "x", "y"]].tolist() == [11.75, 270876.5, 3921803.4]


@pytest.mark.parametrize(
    ("folder", "pattern", "heading"),
    [("aarhus", "*.xyz", "RHO_I_"), ("ausaem", "*.dat", "conductivity")],
)
def test_whole_soundings_are_clustered_by_their_layers_property_alone(folder, pattern, heading):
    (path,) = real(f"soundings/{folder}", pattern=pattern)
    fields = lithocluster.kmeanstable(path, clusters=2).model.layers
    assert len(fields) == 30
    assert all(name.startswith(heading) and "STD" not in name for name in fields)


def test_a_row_for_each_layer_is_clustered_without_the_records_of_its_inversion():
    records = ["RHO_STD", "DataMisfit", "PhiD", "DOI", "thickness"]
    values = np.random.default_rng(0).uniform(1, 2, (6, 15))
    table = long_form(depth=[0, 10, 30]).assign(**dict(zip([*records, "mag"], values, strict=True)))
    assert lithocluster.kmeanstable(table, clusters=3).model.layers == ("RHO", "mag")
    # In a well, PhiD is the density porosity.
    logs = table.rename(columns={"Line": "Well"})
    assert "PhiD" in lithocluster.kmeanstable(logs, clusters=3).model.layers


def test_a_sounding_that_lacks_its_first_layer_moves_no_other_layer():
    layers = lithocluster.soundings(long_form(depth=[0, 10, 30]).iloc[1:]).to_frame()
    assert layers[["x", "y", "z", "RHO"]].to_numpy().tolist() == EXPECTED[1:]


def test_soundings_with_no_place_are_counted_in_a_warning(log):
    lithocluster.soundings(WIDE.assign(X=[np.nan, *WIDE["X"][1:]]), feedback=log.feedback)
    assert log.mentions("blank in 1 sounding")

"""Small 3D models, written without the code under test. Arrays are (down, south, east)."""

import numpy as np


def write_mesh(path, east, north, down, corner=(500_000, 7_000_000, 1000)):
    """`north` runs from the south, as in the file."""
    lines = [(len(east), len(north), len(down)), corner, east, north, down]
    path.write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
    return path


def write_model(path, values):
    np.savetxt(path, np.asarray(values)[:, ::-1].transpose(1, 2, 0).ravel(), "%.8g")
    return path


def read_model(path, shape):
    levels, rows, columns = shape
    return np.loadtxt(path).reshape(rows, columns, levels).transpose(2, 0, 1)[:, ::-1]


def bodies(shape=(10, 12, 16), seed=0):
    """Density, resistivity and the true unit: a host, a dense block and a conductive one."""
    truth = np.zeros(shape, int)
    levels, rows, columns = shape
    truth[levels // 2 :, : rows // 2, : columns // 2] = 1
    truth[levels // 5 : levels // 2, rows // 2 :, columns // 2 :] = 2
    noise = np.random.default_rng(seed).normal(size=(2, *shape))
    density = np.array([0, 0.3, -0.1])[truth] + 0.01 * noise[0]
    return density, 10 ** (np.array([2, 3.5, 0.5])[truth] + 0.05 * noise[1]), truth


def write_project(folder, properties, widths=None, **mesh):
    """The model files, and the mesh file."""
    folder.mkdir(exist_ok=True)
    levels, rows, columns = next(iter(properties.values())).shape
    widths = widths or ([100] * columns, [100] * rows, [50] * levels)
    paths = [write_model(folder / f"{name}.mod", values) for name, values in properties.items()]
    return paths, write_mesh(folder / "mesh.msh", *widths, **mesh)


def logged_holes(truth, mesh, step=3):
    """A table of vertical holes down every `step`th row and column, with each cell's unit."""
    level, row, column = np.indices(truth[:, 1::step, 1::step].shape).reshape(3, -1)
    row, column = 1 + step * row, 1 + step * column
    elevations, northings, eastings = mesh.centres
    return {
        "hole": [f"DH{r}-{c}" for r, c in zip(row, column, strict=True)],
        "x": eastings[column],
        "y": northings[row],
        "z": elevations[level],
        "rock": [f"unit {unit}" for unit in truth[level, row, column]],
    }

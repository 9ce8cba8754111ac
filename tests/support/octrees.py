"""Small octrees from discretize, and geoh5 workspaces with only the parts that are read."""

import uuid

import h5py
import numpy as np
from discretize import TreeMesh

OCTREE = "{4ea87376-3ece-438b-bf12-3479733ded46}"
BLOCK_MODEL = "{b020a277-90e2-4cd7-84d6-612ee3f25051}"
GRID = "{48f5054a-1c5c-4ca4-9048-80f36dc60a06}"
ORIGIN = (500_000.0, 7_000_000.0, -100.0)


def small_tree(padded=False):
    """32 × 16 × 16 base cells of 10 × 20 × 5 m, or four times as many each way if `padded`."""
    times = 4 if padded else 1
    widths = [[(10.0, 32 * times)], [(20.0, 16 * times)], [(5.0, 16 * times)]]
    tree = TreeMesh(widths, origin=ORIGIN, diagonal_balance=False)
    middle = np.add(ORIGIN, np.multiply([130, 140, 45], times))
    tree.refine(-5 if padded else -3, finalize=False)
    reach = np.array([55, 70, 18])
    tree.refine_box([middle - reach], [middle + reach], [-1])
    return tree


def write_ubc(folder, tree, **models):
    """Return the paths of the mesh, and of each model."""
    paths = [folder / f"{name}.mod" for name in models]
    tree.write_UBC(
        str(folder / "tree.msh"), dict(zip(map(str, paths), models.values(), strict=True))
    )
    return folder / "tree.msh", paths


def geoh5_octree(tree, rotation=0.0):
    """Return the type, attributes and datasets of the tree, with W running down from its top."""
    base = np.array([widths[0] for widths in tree.h])
    corners = np.rint((tree.cell_centers - tree.h_gridded / 2 - tree.origin) / base).astype(int)
    sizes = np.rint(tree.h_gridded[:, 0] / base[0]).astype(int)
    corners[:, 2] = len(tree.h[2]) - corners[:, 2] - sizes
    cells = np.rec.fromarrays(
        [*corners.T, sizes], [(key, "<i4") for key in ("I", "J", "K", "NCells")]
    )
    attributes = {"Origin": point(*tree.origin[:2], tree.nodes_z[-1]), "Rotation": rotation}
    for axis, widths, sign in zip("UVW", tree.h, (1, 1, -1), strict=True):
        attributes |= {f"N{axis}": len(widths), f"{axis} Cell Size": sign * widths[0]}
    return OCTREE, attributes, {"Octree Cells": cells}


def point(*coordinates):
    return np.array(coordinates, [(axis, "<f8") for axis in "xyz"])


def write_geoh5(path, **objects):
    """Each object is (type, attributes, datasets, values by name)."""
    numbers = iter(range(1000))

    def add(parent, name):
        group = parent.create_group(f"{{{uuid.UUID(int=next(numbers))}}}")
        group.attrs["Name"] = name
        return group

    with h5py.File(path, "w") as file:
        project = file.create_group("GEOSCIENCE")
        project.attrs["Distance unit"] = "metres"
        for name, (kind, attributes, datasets, values) in objects.items():
            group = add(project.require_group("Objects"), name)
            group.attrs.update(attributes)
            group.update(datasets)
            group.create_group("Type").attrs["ID"] = kind
            for key, array in values.items():
                data = add(group.require_group("Data"), key)
                data.attrs["Association"] = "Cell"
                data["Data"] = array
                data.create_group("Type").attrs["Primitive type"] = "Float"
    return path


def read_geoh5(path):
    """Return the values of a workspace that has only one set of them."""
    with h5py.File(path) as file:
        (data,) = file["GEOSCIENCE/Data"].values()
        return data["Data"][()]

"""The script that a SimPEG user would write: read the models, standardise, fit on all cells."""

import sys

import numpy as np
from discretize import TensorMesh, TreeMesh
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler


def main(output: str, mesh_file: str, *paths: str) -> None:
    mesh = (TreeMesh if mesh_file.endswith(".oct") else TensorMesh).read_UBC(mesh_file)
    cells = np.column_stack([mesh.read_model_UBC(path) for path in paths])
    labels = KMeans(6, n_init=1, random_state=0).fit_predict(StandardScaler().fit_transform(cells))
    mesh.write_model_UBC(output, labels + 1)


if __name__ == "__main__":
    main(*sys.argv[1:])

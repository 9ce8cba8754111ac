"""The closed surface of a body of cells."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..limits import MAX_SURFACE_FACES

# Where cells touch only along an edge or at a corner, their surfaces are drawn back by this share
# of the way to the middles of their faces. Modelling programs refuse a surface that touches itself.
_PARTING = 1e-3


def closed_surface(body: Mask) -> tuple[Floats, Integers]:
    """Return (vertices, 3) and (triangles, 3) that follow the faces of the body's cells.

    Vertices are in cells along the array's axes. Every edge joins two triangles, and each triangle
    runs anticlockwise from outside if the axes are right-handed.
    """
    corners, cells = _outer_faces(body)
    places = corners.reshape(-1, 3)
    # Side s of the faces starts at corner s, and ends at corner `ends[s]`.
    ends = np.roll(np.arange(len(places)).reshape(-1, 4), -1, axis=1).ravel()
    nodes = np.asarray(np.ravel_multi_index(tuple(places.T), [side + 1 for side in body.shape]))
    edges = np.sort([nodes, nodes[ends]], axis=0)
    # Two sides lie on an edge, or four where cells touch along it. Those of one cell then pair up.
    first, second = np.lexsort((cells.repeat(4), *edges)).reshape(-1, 2).T
    vertex_of = _join(len(places), [first, second], [ends[second], ends[first]])

    middles = corners.mean(axis=1)
    vertices = np.empty((vertex_of.max() + 1, 3))
    vertices[vertex_of] = places
    node_of = np.empty(len(vertices), np.intp)
    node_of[vertex_of] = nodes
    inward = np.array([np.bincount(vertex_of, axis.repeat(4)) for axis in middles.T])
    inward = (inward / np.bincount(vertex_of)).T - vertices
    vertices += _PARTING * inward * _repeats(node_of)[:, None]

    # Two edges may still join the same vertices, so each shared edge gets a vertex halfway along.
    alike = (edges[:, first[1:]] == edges[:, first[:-1]]).all(axis=0)
    shared = np.append(alike, False) | np.append(False, alike)
    first, second = first[shared], second[shared]
    halfway = (places[first] + places[ends[first]]) / 2
    halfway += _PARTING * ((middles[first // 4] + middles[second // 4]) / 2 - halfway)
    between = np.full(len(places), -1)
    between[first] = between[second] = len(vertices) + np.arange(len(first))

    # A face with such a vertex is a fan around its middle. Any other is two triangles.
    fanned = (between.reshape(-1, 4) >= 0).any(axis=1)
    sides = np.flatnonzero(fanned.repeat(4))
    hubs = len(vertices) + len(halfway) + np.arange(len(sides)) // 4
    starts, stops, halves = vertex_of[sides], vertex_of[ends[sides]], between[sides]
    triangles = [
        vertex_of.reshape(-1, 4)[~fanned][:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3),
        np.column_stack([hubs, starts, np.where(halves < 0, stops, halves)]),
        np.column_stack([hubs, halves, stops])[halves >= 0],
    ]
    return np.vstack([vertices, halfway, middles[fanned]]), np.vstack(triangles)


def _outer_faces(body: Mask) -> tuple[Integers, Integers]:
    """Return (faces, 4, 3) of corners, anticlockwise from outside, and each face's cell."""
    corners, cells, count = [], [], 0
    for axis in range(3):
        normal, across, along = np.roll(np.eye(3, dtype=np.int32), -axis, axis=0)
        square = np.array([0 * normal, across, across + along, along])
        steps = np.diff(body.view(np.int8), axis=axis, prepend=np.int8(0), append=np.int8(0))
        if (count := count + int(np.count_nonzero(steps))) > MAX_SURFACE_FACES:
            raise InputError(
                f"The body's surface has more than {MAX_SURFACE_FACES:,} faces, the limit. Choose "
                "fewer classes, or cluster with spatial context, which gives simpler bodies."
            )
        leaving, entering = (np.argwhere(steps == step).astype(np.int32) for step in (-1, 1))
        corners += [leaving[:, None] + square, entering[:, None] + square[::-1]]
        cells += [leaving - normal, entering]
    return np.vstack(corners), np.ravel_multi_index(tuple(np.vstack(cells).T), body.shape)


def _join(count: int, these: list[Integers], those: list[Integers]) -> Integers:
    """Number the groups that so many items form, if each of `these` is joined to one of `those`."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    pairs = np.concatenate(these), np.concatenate(those)
    links = coo_matrix((np.ones(len(pairs[0]), bool), pairs), (count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def _repeats(values: Integers) -> Mask:
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts[index] > 1)

"""Reading a picture back."""

import numpy as np


def parts(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def vertices(ax, gid):
    """The points on all contour lines of one kind."""
    paths = [path for lines in parts(ax, gid) for path in lines.get_paths()]
    return np.vstack([path.vertices for path in paths])


def marked(ax, label):
    """The points of the scatter with this label."""
    (scatter,) = (each for each in ax.collections if each.get_label() == label)
    return np.asarray(scatter.get_offsets())


def as_set(points):
    return set(map(tuple, np.asarray(points, float).round(9).tolist()))


def assert_no_overlap(boxes):
    boxes[0].get_figure(root=True).draw_without_rendering()
    frames = [box.get_bbox_patch().get_window_extent() for box in boxes]
    assert [frame.count_overlaps(frames) for frame in frames] == [1] * len(frames)

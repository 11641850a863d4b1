import numpy as np
import pytest
import toy_scene

from multimodal_tracker.recordings.folder_writer import write_folder


@pytest.fixture(scope="session")
def discs(tmp_path_factory):
    """A data set of two short recordings, with every stream."""
    root = tmp_path_factory.mktemp("discs")
    for name, indices in ("out", range(12)), ("back", range(22, 12, -1)):
        boxes = np.array([toy_scene.true_box(index) for index in indices])
        write_folder(map(toy_scene.frame, indices), boxes, toy_scene.FPS, root / name)
    return root

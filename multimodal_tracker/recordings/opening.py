"""Opening whatever a user points at."""

from __future__ import annotations

from pathlib import Path

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.folder import SequenceFolder
from multimodal_tracker.recordings.layouts import find_recordings, is_bag, is_video, stream_folders
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.recordings.stored import StoredRecording
from multimodal_tracker.recordings.video import Video


def open_recording(path: Path, settings: RecordingSettings | None = None) -> StoredRecording:
    """Open a bag, a sequence folder or a video, or a folder that holds just one of them."""
    settings = settings or RecordingSettings()
    found = find_recordings(path)
    if not found and path.is_dir() and stream_folders(path):
        found = [path]  # loose images
    if not found:
        raise InputError(f"{path} is no bag, video or folder of images")
    if len(found) > 1:
        raise InputError(f"{path} holds {len(found)} recordings: name one, such as {found[0]}")
    if is_bag(found[0]):
        # Only bags need rosbags, which is slow to import.
        from multimodal_tracker.recordings.bag import BagRecording

        return BagRecording(found[0], settings)
    return (Video if is_video(found[0]) else SequenceFolder)(found[0], settings)

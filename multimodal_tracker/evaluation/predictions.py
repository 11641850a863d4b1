"""Finding and reading any tracker's results."""

from __future__ import annotations

import logging
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.boxfile import read_boxes
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.track import Status
from multimodal_tracker.evaluation.choices import Protocol
from multimodal_tracker.evaluation.protocols import Prediction
from multimodal_tracker.evaluation.provenance import Facts
from multimodal_tracker.evaluation.results import BOXES_FILE, RUN_FILE, read_results, read_run
from multimodal_tracker.evaluation.scoring import Benchmark, Entrant

# `mmt eval` writes OUT/results/TRACKER/SEQUENCE/.
RESULTS_FOLDER = "results"
OUR_NAME = "mmt"

_SIDE_FILES = ("_time", "_confidence", "_all_scores", "_all_boxes")
_LONG_SEQUENCE = 500  # One frame of so many moves its scores by 0.2 at most.
_log = logging.getLogger(__name__)


def read_entrant(results: Path, benchmark: Benchmark) -> Entrant:
    """A prediction of the right length for every sequence, or an error that names the file."""
    paths = _locate(results, [each.name for each in benchmark.sequences])
    predictions = [read_own(path) if path.is_dir() else _read_file(path) for path in paths]
    predictions = [
        _fitted(prediction, path, len(truth.boxes), benchmark.protocol) if truth else prediction
        for prediction, path, (_, truth, _) in zip(
            predictions, paths, benchmark.sequences, strict=True
        )
    ]
    facts = _recorded_facts(paths)
    return Entrant(OUR_NAME if "model" in facts else results.resolve().name, predictions, facts)


def read_own(folder: Path) -> Prediction:
    """The results that one of our commands wrote."""
    plain = _read_file(folder / BOXES_FILE)
    if not (folder / RUN_FILE).exists():
        return plain
    run = read_results(folder)
    if len(plain.boxes) != len(run):
        raise InputError(
            f"{folder / BOXES_FILE} has {len(plain.boxes)} boxes for {len(run)} frames"
        )
    lost = np.array([status is Status.LOST for status in run.statuses])
    return Prediction(plain.boxes, run.scores, run.positions, run.stamps, run.latencies, lost)


def _recorded_facts(paths: list[Path]) -> Facts:
    """The settings and versions that our runs recorded; a list where sequences differ."""
    values: dict[str, list[object]] = defaultdict(list)
    for run in (read_run(path) for path in paths if (path / RUN_FILE).exists()):
        facts = {"realtime": run["realtime"]} if "realtime" in run else {}
        for group in ("recording", "tracker", "versions"):
            facts |= run.get(group, {})
        for name, value in facts.items():
            if value not in values[name]:
                values[name].append(value)
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}


def _locate(results: Path, names: list[str]) -> list[Path]:
    if not results.exists():
        raise InputError(f"{results} does not exist")
    if (results / RESULTS_FOLDER / OUR_NAME).is_dir():
        results = results / RESULTS_FOLDER / OUR_NAME
        runs = list(results.glob("[!.]*"))
        if len(runs) == len(names) == 1:  # A lone truth file need not bear the recording's name.
            return runs
    if results.is_file() or (results / BOXES_FILE).exists():
        if len(names) > 1:
            raise InputError(f"{results} is one run, but the truth has {len(names)} sequences")
        return [results]

    prefix, suffix = _file_pattern(results, names)
    paths = []
    for name in names:
        file = results / f"{prefix}{name}{suffix}.txt"
        places = (file, results / name / f"{name}_001.txt", results / name / BOXES_FILE)
        found = next((place for place in places if place.exists()), None)
        if found is None:
            raise InputError(f"no result for {name}: {file} is missing, as is {places[2]}")
        paths.append(found.parent if found == places[2] else found)
    return paths


def _file_pattern(folder: Path, names: list[str]) -> tuple[str, str]:
    """What the tracker puts before and after a sequence's name, such as `JMMAC_`."""
    stems = [path.stem for path in folder.glob("[!.]*.txt") if not path.stem.endswith(_SIDE_FILES)]
    if not set(stems).isdisjoint(names):
        return "", ""
    patterns = Counter(
        (stem[: match.start()], stem[match.end() :])
        for name in names
        for stem in stems
        if name in stem
        for match in re.finditer(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", stem)
    )
    common = [each for each, count in patterns.items() if 2 * count > max(patterns.values())]
    if len(common) > 1:
        shown = " and ".join(f"{prefix}*{suffix}.txt" for prefix, suffix in sorted(common)[:2])
        raise InputError(f"{folder} holds both {shown}: give each tracker its own folder")
    # A tracker marks all of its files, so a lone red_car.txt is not its result for "car".
    prefix, suffix = common[0] if common else ("", "")
    marked = [stem for stem in stems if stem.startswith(prefix) and stem.endswith(suffix)]
    return (prefix, suffix) if 2 * len(marked) > len(stems) else ("", "")


def _read_file(path: Path) -> Prediction:
    boxes = read_boxes(path)
    for ending in ("_confidence.value", "_confidence.txt"):
        if (side := path.with_name(path.stem + ending)).exists():
            return Prediction(boxes, _read_confidences(side, len(boxes)))
    return Prediction(boxes)


def _read_confidences(path: Path, count: int) -> Array:
    """One number a line. A blank line is a frame too: VOT's toolkit leaves the first one blank."""
    lines = path.read_text("utf-8-sig", "replace").rstrip().splitlines()
    if len(lines) != count:
        raise InputError(f"{path} has {len(lines)} confidences for {count} boxes")
    try:
        return np.array([float(line.strip() or 0) for line in lines])
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _fitted(prediction: Prediction, path: Path, length: int, protocol: Protocol) -> Prediction:
    """Refuse a wrong length, but for the two cases that published scores rest on."""
    surplus = len(prediction.boxes) - length
    if not surplus:
        return prediction
    problem = f"{path} has {len(prediction.boxes)} boxes for {length} frames"
    if surplus > 0 and protocol is Protocol.LASHER and path.is_file():
        _log.warning("%s: the rest is ignored, as in LasHeR's toolkit", problem)
        return Prediction(prediction.boxes[:length])
    # JMMAC's published RGBT234 results lack one line of 921.
    if (
        surplus == -1
        and protocol is Protocol.RGBT234
        and length >= _LONG_SEQUENCE
        and path.is_file()
    ):
        _log.warning("%s: the last frame counts as a miss", problem)
        return Prediction(np.vstack([prediction.boxes, np.full(4, np.nan)]))
    raise InputError(problem)

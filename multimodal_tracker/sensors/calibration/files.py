"""The calibration file, and the file of point pairs that one can be made from."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.files import written_atomically
from multimodal_tracker.core.limits import MAX_SETTINGS_BYTES, check_bytes, check_image_size
from multimodal_tracker.core.numberfile import read_numbers
from multimodal_tracker.core.yamlfile import read_yaml
from multimodal_tracker.sensors.calibration.model import MAX_DISTORTION, ThermalCalibration

_VERSION = 1
_FORMS = {
    "thermal_size": ((2,), "[width, height]"),
    "rgb_size": ((2,), "[width, height]"),
    "homography": ((3, 3), "three rows of three numbers"),
    "distortion": ((), "a number"),
}
_COLUMNS = ("thermal_x", "thermal_y", "rgb_x", "rgb_y")


def write_calibration(path: Path, calibration: ThermalCalibration, comment: str) -> None:
    values = {key: np.asarray(getattr(calibration, key)).tolist() for key in _FORMS}
    text = yaml.safe_dump({"version": _VERSION, **values}, sort_keys=False, default_flow_style=None)
    with written_atomically(path) as scratch:
        scratch.write_text(f"# {comment}\n{text}", encoding="utf-8")


def read_calibration(path: Path) -> ThermalCalibration:
    try:
        return _parsed(read_yaml(path))
    except InputError as error:
        raise InputError(f"cannot use the calibration {path}: {error}") from None


def read_point_pairs(path: Path) -> tuple[Array, Array]:
    """The thermal and the RGB pixels, each (N, 2). Without a header, they could be swapped."""
    check_bytes(path.stat().st_size, MAX_SETTINGS_BYTES)
    heading, rows = read_numbers(path)
    names = next((each for each in map(_names, heading) if _COLUMNS[0] in each), [])
    if any(names.count(name) != 1 for name in _COLUMNS):
        raise InputError(f"{path} needs a header that names the columns {','.join(_COLUMNS)}")
    columns, pairs = [names.index(name) for name in _COLUMNS], []
    for number, row in rows.items():
        if np.isnan(row).all():
            continue
        pairs.append([row[column] for column in columns if column < len(row)])
        if np.isfinite(pairs[-1]).sum() < len(columns) or not np.isnan(row[len(names) :]).all():
            raise InputError(f"{path}, line {number}: a pair is one number under each name")
    table = np.reshape(pairs, (-1, 4))
    return table[:, :2], table[:, 2:]


def _names(header: str) -> list[str]:
    cells = re.split("[,;\t]" if re.search("[,;\t]", header) else " +", header.lstrip("# ").lower())
    return [re.sub(r"[\W_]*([xy])(\W*px)?$", r"_\1", cell.strip()) for cell in cells]


def _parsed(content: dict[str, Any]) -> ThermalCalibration:
    if not isinstance(content.get("version"), str):
        raise InputError("it has no version, so mmt calibrate did not write it")
    if content["version"] != str(_VERSION):
        raise InputError(f"its version is {content['version']}, and this release reads {_VERSION}")
    values = {}
    for key, (shape, form) in _FORMS.items():
        try:
            values[key] = np.array(_numbers(content[key], shape))
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{key} must be {form}") from None
    sizes = [Size(*map(int, values[key])) for key in ("thermal_size", "rgb_size")]
    for size in sizes:
        check_image_size(*size)
    if np.linalg.matrix_rank(values["homography"]) < 3:
        raise InputError("its homography has no inverse")
    if abs(values["distortion"]) > MAX_DISTORTION:
        raise InputError(f"distortion must be from {-MAX_DISTORTION} to {MAX_DISTORTION}")
    return ThermalCalibration(sizes[0], sizes[1], values["homography"], float(values["distortion"]))


def _numbers(value: Any, shape: tuple[int, ...]) -> Any:
    """Lengths are checked on the way down: YAML's aliases can pack a huge list in a few lines."""
    if shape and isinstance(value, list) and len(value) == shape[0]:
        return [_numbers(each, shape[1:]) for each in value]
    if shape or not np.isfinite(float(value)):
        raise ValueError
    return float(value)

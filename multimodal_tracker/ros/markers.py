"""The 3D boxes and the trails, as markers that RViz draws without a plugin."""

from __future__ import annotations

from collections import deque
from itertools import combinations

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from multimodal_tracker.core.track import Status
from multimodal_tracker.ros.geometry import point_message
from multimodal_tracker.ros.messages import Motion
from multimodal_tracker.ros.result import Identity, Result

_EDGE_ENDS = [end for a, b in combinations(range(8), 2) if a ^ b in (1, 2, 4) for end in (a, b)]
_TRACKING = ColorRGBA(r=0.24, g=0.9, b=0.5, a=1.0)
_COASTING = ColorRGBA(r=1.0, g=0.78, b=0.2, a=1.0)
_TRAIL = ColorRGBA(r=0.3, g=0.7, b=1.0, a=0.9)
_LINE_METRES = 0.01
_LIFETIME = Duration(sec=2)  # so that nothing lingers after the camera or the node stops


class Trails:
    """Each target's last positions, and the header of the newest."""

    def __init__(self, length: int) -> None:
        self.header = Header()
        self.points: dict[Identity, deque[Point]] = {}
        self._length, self._stamp = length, 0

    def extend(self, result: Result, motions: dict[Identity, Motion]) -> None:
        known = self.points if result.view.stamp >= self._stamp else {}
        self.points = {
            target: known.get(target, deque(maxlen=self._length)) for target, *_ in result.findings
        }
        self._stamp = result.view.stamp
        for target, motion in motions.items():
            self.header = motion.header
            self.points[target].append(point_message(motion.position))


def markers(result: Result, trails: Trails) -> MarkerArray:
    header = result.view.header
    drawn = [Marker(header=header, action=Marker.DELETEALL)]
    for target, track, _ in result.findings:
        if track.box3d is not None:
            edges = [point_message(corner) for corner in track.box3d.corners[_EDGE_ENDS]]
            colour = _TRACKING if track.status is Status.TRACKING else _COASTING
            drawn.append(_lines(header, target.frame("box"), Marker.LINE_LIST, edges, colour))
        if len(path := list(trails.points[target])) > 1:
            name = target.frame("trail")
            drawn.append(_lines(trails.header, name, Marker.LINE_STRIP, path, _TRAIL))
    return MarkerArray(markers=drawn)


def _lines(header: Header, name: str, kind: int, points: list[Point], colour: ColorRGBA) -> Marker:
    marker = Marker(
        header=header, ns=name, type=kind, points=points, color=colour, lifetime=_LIFETIME
    )
    marker.scale.x = _LINE_METRES
    return marker

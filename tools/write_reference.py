"""Write docs/reference.md and config/tracker.yaml from the code. It needs no ROS.

python -m tools.write_reference
"""

import json
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from multimodal_tracker.core.settings import Setting, TrackerSettings
from multimodal_tracker.ros import topics
from multimodal_tracker.ros.arguments import ARGUMENTS, CAMERAS
from multimodal_tracker.ros.settings import LIVE_PARAMETERS, NodeSettings

NOTICE = "Written by `python -m tools.write_reference`."
GROUPS = {
    "Read when the node is configured": TrackerSettings.describe(),
    "Read when the node is activated": [
        each for each in NodeSettings.describe() if each.name not in LIVE_PARAMETERS
    ],
    "Can be set at any time": [
        each for each in NodeSettings.describe() if each.name in LIVE_PARAMETERS
    ],
}


def reference_page() -> str:
    parts = ["# Node reference", f"{NOTICE} [ros.md](ros.md) explains the node."]
    for title, listed in {
        "Inputs": topics.INPUTS,
        "Outputs": topics.OUTPUTS | topics.SHARED_OUTPUTS,
        "Services": topics.SERVICES,
    }.items():
        rows = [(name, f"`{each.kind}`", each.description) for name, each in listed.items()]
        parts += [f"## {title}", _table(["Name", "Type", ""], rows)]
    parts += ["## Parameters", "Each is also a launch argument, which overrides `params_file`."]
    for title, settings in GROUPS.items():
        rows = [(each.name, f"`{json.dumps(each.default)}`", _about(each)) for each in settings]
        parts += [f"### {title}", _table(["Name", "Default", ""], rows)]
    rows = [(name, default and f"`{default}`", text) for name, (default, text) in ARGUMENTS.items()]
    parts += ["## Other launch arguments", _table(["Name", "Default", ""], rows)]
    cameras = [
        (name, each.driver, ", ".join(f"`{t}`" for t in each.topics.values()), each.encodings)
        for name, each in CAMERAS.items()
    ]
    parts += [
        "## Camera presets",
        "Names and encodings were read in each driver's source. No real camera was run.",
        _table(["`camera:=`", "Driver", "Topics", "Encodings"], cameras),
    ]
    return "\n\n".join(parts) + "\n"


def parameter_file() -> str:
    lines = [
        f"# Every parameter of the tracker, at its default. {NOTICE}",
        "# Copy this file, and pass it as params_file:=... Launch arguments override it.",
        "/**:",
        "  ros__parameters:",
    ]
    for title, settings in GROUPS.items():
        lines += ["", f"    # --- {title}"]
        for each in settings:
            lines += [f"    # {line}" for line in textwrap.wrap(_about(each), 94)]
            lines.append(f"    {each.name}: {json.dumps(each.default)}")
    return "\n".join(lines) + "\n"


def _about(setting: Setting) -> str:
    if setting.choices:
        return f"{setting.description} One of {', '.join(setting.choices)}."
    limits = " From {:g} to {:g}.".format(*setting.limits) if setting.limits else ""
    return setting.description + limits


def _table(heading: list[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [heading, ["---"] * len(heading), *([f"`{name}`", *rest] for name, *rest in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


FILES = {"docs/reference.md": reference_page, "config/tracker.yaml": parameter_file}

if __name__ == "__main__":
    for name, write in FILES.items():
        (Path(__file__).parents[1] / name).write_text(write(), encoding="utf-8")

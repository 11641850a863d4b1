"""Which targets are followed or asked for, by id."""

from __future__ import annotations

from itertools import count

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.ros.pursuit import Pursuit
from multimodal_tracker.ros.result import Identity
from multimodal_tracker.ros.settings import MAX_ID_LENGTH, MAX_TARGETS
from multimodal_tracker.ros.targets import Request


class Roster:
    """Everything is keyed by the id that was asked for, so by "" for the one target without.

    Attributes:
        pursuits: The targets that are followed, the oldest first.
        requests: Those that wait for their image, or for the network.
        starting: The request that the network is working on; None once it is withdrawn.
    """

    def __init__(self) -> None:
        self.pursuits: dict[str, Pursuit] = {}
        self.requests: dict[str, Request] = {}
        self.starting: Request | None = None
        self._numbers = map(str, count(1))

    def ask(self, request: Request) -> None:
        """Raises `InputError` past a limit."""
        keys = self._keys()
        if request.automatic and keys:
            return
        if len(request.id) > MAX_ID_LENGTH:
            raise InputError(f"its id is over {MAX_ID_LENGTH} characters long")
        if len(keys | {self._key(request.id)}) > MAX_TARGETS:
            raise InputError(f"{MAX_TARGETS} targets are the limit: stop one first")
        self.requests[request.id] = request

    def stop(self, target_id: str) -> None:
        key = self._key(target_id)
        if key not in self._keys():
            raise InputError(f"there is no target {target_id!r} to stop")
        self.pursuits.pop(key, None)
        self.requests.pop(key, None)
        if self.starting and self.starting.id == key:
            self.starting = None

    def stop_all(self) -> None:
        self.pursuits, self.requests, self.starting = {}, {}, None

    def identify(self, request: Request) -> Identity:
        number = (each for each in self._numbers if each not in self._keys())
        return Identity(request.id or next(number), request.label, bool(request.id))

    def adopt(self, request: Request, pursuit: Pursuit) -> None:
        if self._key(request.id) != request.id:  # To mark a target again by its number names it.
            del self.pursuits[""]
        self.pursuits[request.id] = pursuit

    def _key(self, target_id: str) -> str:
        is_numbered = "" in self.pursuits and self.pursuits[""].target.id == target_id
        return "" if is_numbered else target_id

    def _keys(self) -> set[str]:
        return {*self.pursuits, *self.requests, *([self.starting.id] if self.starting else [])}

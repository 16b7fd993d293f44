"""One server's slots, which survive its death: restart it, replay their episodes, carry on."""

import time
import warnings

import numpy as np

from hylo_core.protocol.batches import LOST, any_true
from hylo_core.protocol.contracts import EnvSpec
from hylo_core.protocol.errors import EnvironmentFault, HyloError, RecoveryWarning
from hylo_core.remote.clients import Server, open_client
from hylo_core.remote.journal import Journal
from hylo_core.server.columns import widen
from hylo_core.server.link import Link, LinkError
from hylo_core.server.wire import Fields

_PAUSES = (0.0, 0.0, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0)  # s, before each attempt to reach it again
_REPLAYS = 3  # attempts, before its episodes are given up
_MAX_LOSSES = 3  # times that episodes are given up, with none finished in between


class Worker:
    """Each `start` is followed by one `finish`. Slots are numbered from 0 within the worker."""

    def __init__(self, server: Server, link: Link, batch_size: int) -> None:
        self._server, self._size = server, batch_size
        try:
            self._client = open_client(server, link, batch_size)
        except LinkError as error:
            raise EnvironmentFault(error.explain(server.name)) from error
        self.description = self._client.description
        self.spec = EnvSpec.model_validate(self.description["spec"])
        self._journal = Journal(self.spec)
        self._lost: dict[int, str] = {}  # why each slot's episode can't go on
        self._restarts = self._losses = 0
        self._is_mid_call = False

    def start(self, request: Fields) -> None:
        self._request = request
        self._failure = LinkError("was interrupted in a call") if self._is_mid_call else None
        self._is_mid_call = True
        if not self._failure:
            try:
                self._client.send(self._sparing_lost(request) if self._lost else request)
            except LinkError as failure:
                self._failure = failure

    def finish(self) -> Fields:
        request = self._request
        try:
            if self._failure:
                raise self._failure
            reply = self._client.receive()
        except LinkError as failure:
            reply = self._recover(failure, request)
        except HyloError:  # the server's answer: it is still in step with us
            self._is_mid_call = False
            self._refuse_to_save_lost(request)
            raise
        if self._losses or self._lost:
            self._account_for_lost(request, reply)
        self._journal.record(request, reply)
        self._is_mid_call = False
        if self._lost:
            self._refuse_to_save_lost(request)
        return reply

    def _refuse_to_save_lost(self, request: Fields) -> None:
        for slot, reason in self._lost.items():
            if request["method"] == "snapshot_batch" and slot in request["slots"]:
                raise EnvironmentFault(f"A slot has no state to save: {reason}.")

    def close(self) -> None:
        self._client.close()

    def _recover(self, failure: LinkError, request: Fields) -> Fields:
        """Make `request` on a new server, with as many of the episodes as can be had."""
        if self.description["details"].get("picks_episodes"):  # it would start them all again
            raise EnvironmentFault(failure.explain(self._server.name)) from failure
        self._restarts += 1
        declared, name = self.spec.capabilities, self._server.name
        can_replay = declared.seedable and not (declared.real_robot or declared.self_paced)
        plan = "replaying its episodes" if can_replay else "its episodes end with sim_error"
        warnings.warn(
            f"{name} {failure.summary}. Restart {self._restarts}: {plan}.", RecoveryWarning, 2
        )
        for _ in range(_REPLAYS if can_replay else 0):
            self._restart()
            try:
                differ = self._journal.replay(self._call, self._healthy())
            except HyloError as error:
                failure = error if isinstance(error, LinkError) else LinkError(f"raised {error!r}")
                continue
            self._lose(differ, failure, "its replay differed")
            try:
                return self._call(self._sparing_lost(request))
            except LinkError as error:
                failure = error
        self._lose(self._healthy(), failure, "so did its replay" if can_replay else "can't replay")
        self._restart()
        try:
            if can_replay:  # so that its slots still have something to report
                self._journal.restart(self._call)
            return self._call(self._sparing_lost(request))
        except LinkError as error:
            raise self._fault(error) from error

    def _restart(self) -> None:
        self._client.close()
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                self._client = open_client(self._server, self._server.connect(), self._size)
            except LinkError as error:
                failure = error
                continue
            if self._client.description["spec"] != self.description["spec"]:
                raise EnvironmentFault(f"{self._server.name} came back as another environment.")
            return
        raise self._fault(failure) from failure

    def _call(self, request: Fields) -> Fields:
        self._client.send(request)
        return self._client.receive()

    def _healthy(self) -> np.ndarray:
        healthy = self._journal.started.copy()
        healthy[list(self._lost)] = False
        return healthy

    def _lose(self, slots: np.ndarray, failure: LinkError, why: str) -> None:
        if any_true(slots):
            reason = f"{self._server.name} {failure.summary}, and {why}"
            self._lost.update(dict.fromkeys(np.flatnonzero(slots).tolist(), reason))
            self._losses += 1
            if self._losses >= _MAX_LOSSES:
                raise self._fault(failure) from failure

    def _fault(self, failure: LinkError) -> EnvironmentFault:
        return EnvironmentFault(failure.explain(f"{self._server.name} keeps failing. It last"))

    def _sparing_lost(self, request: Fields) -> Fields:
        if request["method"] != "step_batch" or not self._lost:
            return request
        moving = self._healthy()
        return {
            **request,
            "moving": moving if request["moving"] is None else moving & request["moving"],
        }

    def _account_for_lost(self, request: Fields, reply: Fields) -> None:
        if request["method"] == "reset_batch":
            slots = request["slots"]
            if any_true(self._healthy()[slots] & (self._journal.lengths[slots] > 0)):
                self._losses = 0  # an episode has run its course
            for slot in slots.tolist():
                self._lost.pop(slot, None)
        elif request["method"] == "step_batch" and self._lost:
            slots, moving = list(self._lost), request["moving"]
            errors = reply["info/sim_error"] = widen(reply["info/sim_error"], self._size)
            for slot in slots:
                if moving is None or moving[slot]:
                    errors[slot], reply["truncated"][slot] = LOST + self._lost[slot], True
            for name in reply:
                if name.startswith("images/"):  # not of the instant at which the episode was lost
                    reply[name][slots] = 0

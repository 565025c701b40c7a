"""Finds the steps at which a command writes, by watching a clean run, and then brings a mishap to each in turn.

A step is a rename, a removal, a statement that changes a server, or the writes to one file up to a sync.
CRASH_EVERY_CALL=1 hits each single call instead, which takes over ten times as long.
"""

import os
import re
import shutil
import signal
from pathlib import Path

from platform_assets_tests.crash.watching import CUT, GO, HALF, KILL, NO_SPACE, watch

EVERY_CALL = bool(os.environ.get("CRASH_EVERY_CALL"))
# SQLite's own affairs: its index, its switch to a log, and its checkpoints. That leaves each of its commits.
_OF_SQLITE = re.compile(r"\w+ .*\.db(-shm|-journal)? |remove .*\.db-wal ")


def first_of_each(calls, key):
    return list({key(call): call for call in reversed(calls)}.values())[::-1]


class Mishap:
    def __init__(self, at):
        self.at, self.has_struck = at, False

    @staticmethod
    def steps(calls):
        return calls


class Kill(Mishap):
    @staticmethod
    def can_strike(call):
        # Nothing reads scratch files again, and a kill before a sync leaves what one after it does.
        return call.kind != "sync" and not call.is_scratch

    @staticmethod
    def steps(calls):
        """A draft's rename stands for all that is done to it."""
        return [c for c in calls if c.kind in ("write", "rename", "remove", "send") and not c.place.endswith(".draft")]

    def __call__(self, call):
        self.has_struck = call == self.at
        return KILL if self.has_struck else GO

    def check(self, ending, clean):
        assert ending.code == -signal.SIGKILL


class FullDisk(Mishap):
    """Half of one write fits, and nothing after it. If that is to a scratch file, the small files that last still do."""

    @staticmethod
    def can_strike(call):
        return call.kind in ("create", "mkdir", "write", "rename")

    @staticmethod
    def steps(calls):
        """Each write that lasts, and the first to each type of file in each scratch folder."""
        return first_of_each(
            [call for call in calls if call.kind == "write"],
            lambda call: (Path(call.place).parts[2], Path(call.place).suffix) if call.is_scratch else call,
        )

    def __call__(self, call):
        if call == self.at:
            self.has_struck = True
            return HALF if call.kind == "write" else NO_SPACE
        is_full = self.has_struck and (call.is_scratch or not self.at.is_scratch)
        return NO_SPACE if is_full and call.kind in ("create", "mkdir", "write") else GO

    def check(self, ending, clean):
        assert not re.search("Traceback|unexpected|damaged|backup", ending.said, re.I), ending.said
        if ending.code != clean.code:  # It may have had nothing left to do but tidy up.
            assert ending.code == 4, ending.said
            assert re.search("No space left|disk is full", ending.said), ending.said


class LostReply(Mishap):
    """The server does what it was told, and the connection drops before it can say so."""

    @staticmethod
    def can_strike(call):
        return call.kind == "send"

    def __call__(self, call):
        self.has_struck |= call == self.at
        return CUT if call == self.at else GO

    def check(self, ending, clean):
        assert (ending.code, "Trying again" in ending.said) == (clean.code, True), ending.said


class Trials:
    def __init__(self, scenario):
        self.scenario, self._root = scenario, scenario.home.root
        scenario.prepare()
        self._start = shutil.copytree(self._root, self._root.with_name("start"), symlinks=True)
        self.reset()
        self.before = scenario.seen()
        self.reset()
        self.clean = watch(scenario.home, scenario.work)
        assert self.clean.code == scenario.exits, self.clean.said
        self.after, self.end = scenario.seen(), scenario.left()
        assert self.after != self.before

    def reset(self):
        shutil.rmtree(self._root)
        shutil.copytree(self._start, self._root, symlinks=True)
        self.scenario.reset()

    def steps(self, mishap):
        calls = [call for call in self.clean.calls if mishap.can_strike(call)]
        steps = mishap.steps([call for call in calls if not call.goes_on and not _OF_SQLITE.match(str(call))])
        return calls if EVERY_CALL else self.scenario.narrowed(steps, calls)

    def faults(self, mishap):
        """What went wrong, by step."""
        found, struck = {}, 0
        for step in (steps := self.steps(mishap)):
            try:
                struck += self._try(mishap(step))
            except Exception as error:
                found[str(step)] = f"{type(error).__name__}: {error}"
                print(f"At {step}: {found[str(step)]}", flush=True)
        print(f"{type(self.scenario).__name__}, {mishap.__name__}: {struck + len(found)} of {len(steps)} steps hit")
        # A database may take a page more or less than in the clean run, so a few steps may not come again.
        assert struck + len(found) > 0.9 * len(steps)
        return found

    def _try(self, mishap):
        self.reset()
        ending = watch(self.scenario.home, self.scenario.work, mishap)
        if not mishap.has_struck:
            return False
        mishap.check(ending, self.clean)
        # On a copy, or the reader might mend what the rerun has to.
        with self.scenario.copied() as copy:
            seen = copy.seen()
        for name, value in seen.items():
            allowed = [self.after[name]] + [self.before[name]] * (ending.code != self.clean.code)
            assert value in allowed, f"A reader of {name} saw {value}"
        self.scenario.rerun()
        self.check_end()
        return True

    def check_end(self):
        left = self.scenario.left()
        assert self.scenario.seen() == self.after
        assert left == self.end, f"The end differs from a clean run's in {left ^ self.end}"


def survives(scenario, mishap):
    faults = Trials(scenario).faults(mishap)
    assert not faults  # Each is printed in full.

"""A look into the journal of a daemon, in the format that docs/journal.md gives."""

import sqlite3
import struct
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from rig.wait import wait_until

RECORD_KINDS = set(range(1, 14))
_COMMIT = struct.Struct(">8xQQQ12xH2x")
_RECORD = struct.Struct(">QII")


@dataclass(frozen=True)
class Record:
    slot: int
    key: int
    kind: int
    value: bytes


@dataclass(frozen=True)
class Commit:
    start: int
    end: int
    slot: int
    base: int
    revision: int
    records: list[Record]


def _records(slot: int, data: bytes, at: int, end: int) -> list[Record]:
    records = []
    while at < end:
        key, kind, size = _RECORD.unpack_from(data, at)
        at += _RECORD.size + size
        records.append(Record(slot, key, kind, data[at - size : at]))
    return records


class Journal:
    def __init__(self, state_dir: Path) -> None:
        self.file = state_dir / "journal.db"
        self.redo_log = state_dir / "journal.db-redo"
        self.old_redo_log = state_dir / "journal.db-redo-old"
        self.marks = state_dir / "journal.marks"
        self.damaged = state_dir / "journal.db.damaged"

    def files(self) -> dict[str, bytes]:
        """A compaction may remove a file meanwhile."""
        contents = {}
        for path in self.file.parent.glob("journal.*"):
            with suppress(FileNotFoundError):
                contents[path.name] = path.read_bytes()
        return contents

    def size(self) -> int:
        return sum(map(len, self.files().values()))

    def commits(self) -> list[Commit]:
        """The redo log's whole commits. Their checksums are not checked."""

        def read() -> list[bytes]:
            with suppress(FileNotFoundError):
                return [self.redo_log.read_bytes()]
            return []

        [data], at, commits = wait_until(read, "the redo log"), 0, []
        while at + _COMMIT.size <= len(data):
            size, base, revision, slot = _COMMIT.unpack_from(data, at)
            if at + size > len(data):
                break
            records = _records(slot, data, at + _COMMIT.size, at + size)
            commits.append(Commit(at, at + size, slot, base, revision, records))
            at += size
        return commits

    def records(self) -> list[Record]:
        """What a restart would find."""
        slots: dict[int, dict[int, Record]] = {}
        for commit in self.commits():
            if commit.base == 0:
                slots[commit.slot] = {}
            slots[commit.slot] |= {record.key: record for record in commit.records}
        return [record for slot in slots.values() for record in slot.values() if record.kind]

    def wait_empty(self) -> None:
        """Waits until every application has ended, and nothing of them is left."""
        wait_until(lambda: not self.commits(), "an empty journal")

    def execute(self, statement: str) -> None:
        """Changes the database of a stopped daemon."""
        with closing(sqlite3.connect(self.file)) as database, database:
            database.execute(statement)

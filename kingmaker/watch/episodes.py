"""Which Kaiwu episode each new step belongs to."""

from kingmaker.pipelines.ingest.sources import kaiwu
from kingmaker.pipelines.ingest.sources.record import Record
from kingmaker.watch.episode import Episode
from kingmaker.watch.files import Arrival


class FramePerFileEpisode(Episode):
    """An episode kept as a file for each frame. Its id comes from the frames of its opening."""

    def __init__(self) -> None:
        super().__init__()
        self.opening: dict[int, str] = {}  # each frame's signature
        self.last = -1
        self.repeats: list[Record] = []  # since its last new frame: the next episode may begin as this one did
        self._named: tuple[int, str] = (0, "")

    def name(self, given: str) -> str:
        if self._named[0] != len(self.opening):
            names = [str(frame) for frame in self.opening]
            self._named = len(names), kaiwu.episode_ids(names, list(self.opening.values()))[0]
        return self._named[1]


class Episodes:
    def __init__(self) -> None:
        self._by_id: dict[str, Episode | None] = {}  # None once it has been let go
        self._unnamed: dict[str, Episode] = {}  # by the log's path, while too young to have their final ids
        self._left: set[str] = set()  # those that their logs have moved on from
        self._loose: dict[tuple[str | None, str], FramePerFileEpisode] = {}

    def add(self, arrival: Arrival, record: Record) -> Episode | None:
        """The episode that took the record, if it has not been let go."""
        match_id = record.match.match_id
        if not match_id:
            return self._add_loose(record)
        (self._left.discard if arrival.running else self._left.add)(match_id)
        episode = self._unnamed.pop(arrival.path, None)
        if record.provisional and arrival.running:
            episode = self._unnamed[arrival.path] = episode or Episode()
        elif episode is None:
            episode = self._by_id.setdefault(match_id, Episode())
        else:
            self._by_id[match_id] = episode
        if episode:
            episode.add(record.match)
        return episode

    def let_go(self) -> None:
        """A log can hold any number of episodes, so of those that are over only the last keeps its ticks."""
        over = [name for name, episode in self._by_id.items() if episode and (episode.finished or name in self._left)]
        self._by_id |= dict.fromkeys(over[:-1])

    def _add_loose(self, record: Record) -> FramePerFileEpisode:
        signature = str(record.signature)
        number, checksum, stream = signature.split(" ")
        frame, key = int(number), (record.name, stream)
        loose = self._loose.setdefault(key, FramePerFileEpisode())
        if frame < loose.last and frame in loose.opening:
            loose.repeats.append(record)
            if loose.opening[frame] == signature:
                return loose
            del self._loose[key]
            return [self._add_loose(each) for each in loose.repeats][-1]
        loose.repeats.clear()
        loose.last = max(loose.last, frame)
        if checksum != "0" or not loose.opening:  # past the opening, a frame adds nothing to the id
            loose.opening[frame] = signature
        loose.add(record.match)
        return loose

"""Which Kaiwu episode each new step belongs to."""

from msgspec.structs import replace

from kingmaker.pipelines.base.paths import folder
from kingmaker.pipelines.ingest.sources import kaiwu
from kingmaker.pipelines.ingest.sources.record import Record
from kingmaker.watch.episode import Episode
from kingmaker.watch.files import Arrival

_SPANS = 64  # the most recent are remembered


class FramePerFileEpisode(Episode):
    """An episode kept as a file for each frame. Its id comes from the frames of its opening."""

    def __init__(self) -> None:
        super().__init__()
        self.opening: dict[int, kaiwu.Span] = {}  # by time
        self.last = -1
        self.repeats: list[Record] = []  # since its last new frame: the next episode may begin as this one did
        self._named: tuple[int, str] = (0, "")

    def name(self, given: str) -> str:
        if self._named[0] != len(self.opening):
            self._named = len(self.opening), kaiwu.joined(list(self.opening.values())).match_id
        return self._named[1]


class Episodes:
    def __init__(self) -> None:
        self._by_id: dict[str, Episode | None] = {}  # None once it has been let go
        self._unnamed: dict[str, Episode] = {}  # by the log's path, while too young to have their final ids
        self._left: set[str] = set()  # those that their logs have moved on from
        self._loose: dict[tuple[str, str], FramePerFileEpisode] = {}  # by folder and stream
        self._spans: dict[tuple[str, int], kaiwu.Span] = {}  # by the log's path and the time at which each begins

    def add(self, arrival: Arrival, record: Record) -> Episode | None:
        """The episode that took the record, if it has not been let go."""
        if not record.match.match_id:
            return self._add_loose(folder(arrival.path), record)
        if record.signature:
            self._carry_on(arrival.path, record)
        match_id = record.match.match_id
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

    def _carry_on(self, path: str, record: Record) -> None:
        """After a log is rotated, its steps belong to the episode that the earlier file broke off."""
        span = kaiwu.span_of(record.signature or "")
        known = self._spans.pop((path, span.first_ms), None)
        self._spans = dict(list(self._spans.items())[-_SPANS:]) | {(path, span.first_ms): span}
        paths, spans = [path for path, _ in self._spans], list(self._spans.values())
        whole = kaiwu.episodes_of(paths, spans)[-1]
        if whole.first_ms < span.first_ms:
            record.match.match_id = whole.match_id
            if known is None and span.opening:  # the id is still changing
                so_far = replace(whole, opening=whole.opening - span.opening).match_id
                self._unnamed[path] = self._by_id.pop(so_far, None) or self._unnamed.get(path) or Episode()

    def _add_loose(self, where: str, record: Record) -> FramePerFileEpisode:
        span = kaiwu.span_of(record.signature or "")
        t_ms, key = span.first_ms, (where, span.stream)
        loose = self._loose.setdefault(key, FramePerFileEpisode())
        if t_ms < loose.last and t_ms in loose.opening:
            loose.repeats.append(record)
            if loose.opening[t_ms] == span:
                return loose
            del self._loose[key]
            return [self._add_loose(where, each) for each in loose.repeats][-1]
        loose.repeats.clear()
        loose.last = max(loose.last, t_ms)
        if span.opening or not loose.opening:  # past the opening, a frame adds nothing to the id
            loose.opening[t_ms] = span
        loose.add(record.match)
        return loose

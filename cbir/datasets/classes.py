"""Ground-truth classes, as lists of positions among a collection's paths."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from cbir.errors import CbirError
from cbir.photos.boxes import Corners
from cbir.progress import say

Classes = Mapping[str, Sequence[int]]


class Members(list[int]):
    """A class's photos, with what its labels say besides.

    `relevant` may give each photo's gain, for nDCG. `junk` is neither in the class nor out of it.
    Searches start from the `queries`, by default from every member.
    """

    def __init__(
        self,
        relevant: Iterable[int] | Mapping[int, int],
        junk: Iterable[int] = (),
        boxes: Mapping[int, Corners] | None = None,
        queries: Iterable[int] | None = None,
    ) -> None:
        super().__init__(sorted(relevant))
        self.gains = dict(relevant) if isinstance(relevant, Mapping) else dict.fromkeys(self, 1)
        self.junk, self.boxes = sorted(set(junk).difference(self)), dict(boxes or {})
        self.queries = sorted(self if queries is None else queries)

    @classmethod
    def of(cls, members: Sequence[int]) -> "Members":
        return members if isinstance(members, Members) else cls(members)


def classes_from_folders(paths: Sequence[str]) -> Classes:
    classes = defaultdict(list)
    for position, path in enumerate(paths):
        if "/" in path:
            classes[path.partition("/")[0]].append(position)
    if not classes:
        raise CbirError("there are no classes: put photos in sub-folders, or give data.labels=CSV")
    return dict(classes)


def choose_classes(classes: Classes, names: Sequence[str] | None) -> Classes:
    """The named classes, or else all that have a query and a second photo to find."""
    problems = {name: _problem(Members.of(members)) for name, members in classes.items()}
    for name in names or ():
        if name not in classes:
            near = get_close_matches(name, classes, n=3) or sorted(classes)[:8]
            raise CbirError(f"there is no class {name!r}; among the classes are {', '.join(near)}")
        if problems[name]:
            raise CbirError(f"the class {name!r} has {problems[name]}, so it cannot be searched")
    chosen = {name: classes[name] for name in names or sorted(classes) if not problems[name]}
    if not chosen:
        raise CbirError("no class has more than one photo, so there is nothing to find")
    for problem in () if names else sorted(set(filter(None, problems.values()))):
        left_out = sorted(name for name in classes if problems[name] == problem)
        more = f" and {len(left_out) - 5:,} more" if len(left_out) > 5 else ""
        say(f"Leaving out classes with {problem}: {', '.join(left_out[:5])}{more}")
    return chosen


def _problem(members: Members) -> str | None:
    return "one photo" if len(members) < 2 else None if members.queries else "no query"

"""Print the version installed here of everything that Kingmaker and its tests need, as pip constraints."""

from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version


def needed(root: Requirement) -> set[str]:
    seen: set[tuple[str, str]] = set()
    pending = [root]
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        for extra in ("", *requirement.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                children = map(Requirement, metadata.requires(name) or ())
                pending += [each for each in children if not each.marker or each.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen} - {root.name}


if __name__ == "__main__":
    print("# The versions that the tests ran on. Made by `make lock`.")
    for name in sorted(needed(Requirement("kingmaker[dev]"))):
        print(f"{name}=={Version(metadata.version(name)).public}")

"""Questions about folded stacks. A pattern is a regular expression, searched for in one frame."""

import re


def every(truths):
    """Like the built-in `all`, but fails if there is nothing to check."""
    truths = list(truths)
    assert truths, "there is nothing to check"
    return all(truths)


class Stacks:
    def __init__(self, counts):
        self.counts = counts  # A list of (frames from the root, count).

    @classmethod
    def parse(cls, folded):
        lines = (line.rpartition(" ") for line in folded.splitlines())
        return cls([(stack.split(";"), int(count)) for stack, _, count in lines])

    @property
    def total(self):
        return sum(count for _, count in self.counts)

    @property
    def frames(self):
        assert self.counts, "there are no samples"
        return {frame for frames, _ in self.counts for frame in frames}

    def where(self, predicate):
        return Stacks([(frames, count) for frames, count in self.counts if predicate(frames)])

    def through(self, *patterns):
        """The stacks that have frames for all the patterns, in this order from the root."""
        def matches(frames):
            rest = iter(frames)
            return all(any(re.search(pattern, frame) for frame in rest) for pattern in patterns)
        return self.where(matches)

    def ending_in(self, pattern):
        return self.where(lambda frames: re.search(pattern, frames[-1]))

    def share(self, *patterns):
        """The percentage of samples that pass through the patterns."""
        assert self.total > 0, "there are no samples"
        return 100 * self.through(*patterns).total / self.total

    @property
    def truncated_share(self):
        return self.share(r"^\[truncated\]$")

    def assert_never(self, *patterns):
        """Each pattern matches some frame, but no stack has frames for them all in this order."""
        for pattern in patterns:
            assert self.through(pattern).total, f"{pattern} matches nothing:\n{self}"
        found = self.through(*patterns)
        assert not found.counts, f"{patterns} is in these stacks:\n{found}"

    def assert_absent(self, pattern, *, beside):
        """No frame matches. Some match `beside`, which shows that the right code was sampled."""
        assert self.through(beside).total, f"{beside} matches nothing:\n{self}"
        found = self.through(pattern)
        assert not found.counts, f"{pattern} is in these stacks:\n{found}"

    def assert_split(self, expected, tolerance=5):
        """Checks percentages, {pattern or tuple of patterns: share}, of the samples they match.

        Also checks that there are enough samples for `tolerance` to exceed four standard errors.
        """
        counts = {key: self.through(*([key] if isinstance(key, str) else key)).total
                  for key in expected}
        total = sum(counts.values())
        needed = max(share * (100 - share) for share in expected.values()) * (4 / tolerance) ** 2
        assert total > needed, f"{total} samples where {needed:.0f} are needed: {counts}\n{self}"
        shares = {key: round(100 * count / total, 1) for key, count in counts.items()}
        print(f"split of {total} samples: {shares}")
        assert every(abs(shares[key] - expected[key]) <= tolerance for key in expected), \
            f"{shares} is not {expected}\n{self}"

    def __repr__(self):
        heaviest = sorted(self.counts, key=lambda item: -item[1])[:12]
        return "\n".join(f"{count:6} {';'.join(frames)}" for frames, count in heaviest)

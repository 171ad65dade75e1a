"""Random choices that can be replayed and simplified.

A generator makes all its decisions through `Chooser`, and is written so that choice 0 is the simplest. The choices
form a tree with a node for each call of a `@step` method. Any edit of that tree still gives a valid query, so a failing
query is shrunk without knowing any SQL.
"""

import functools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Concatenate, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")


@dataclass
class Choices:
    step: str = ""
    numbers: list[int] = field(default_factory=list)
    calls: list["Choices"] = field(default_factory=list)

    def descendants(self) -> Iterator["Choices"]:
        for call in self.calls:
            yield call
            yield from call.descendants()

    def simpler(self) -> Iterator["Choices"]:
        """Trees one edit away, the boldest edits first."""
        if any(self.numbers) or self.calls:
            yield Choices(self.step)
        yield from (inner for inner in self.descendants() if inner.step == self.step)
        for at, number in enumerate(self.numbers):
            for smaller in sorted({0, number - 1}) if number else []:
                yield replace(self, numbers=[*self.numbers[:at], smaller, *self.numbers[at + 1 :]])
        for at, call in enumerate(self.calls):
            for edited in [[], *([simpler] for simpler in call.simpler())]:
                yield replace(self, calls=[*self.calls[:at], *edited, *self.calls[at + 1 :]])


class Chooser:
    def __init__(self, source: random.Random | Choices) -> None:
        self.made = Choices()
        self.random = source if isinstance(source, random.Random) else None
        self.replayed = source if isinstance(source, Choices) else Choices()

    def below(self, count: int) -> int:
        if self.random:
            number = int(self.random.random() * count)
        else:
            at, recorded = len(self.made.numbers), self.replayed.numbers
            number = min(recorded[at], count - 1) if at < len(recorded) else 0
        self.made.numbers.append(number)
        return number

    def one_in(self, count: int) -> bool:
        return self.below(count) == count - 1

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def some(self, options: Sequence[T], least: int, most: int) -> list[T]:
        """Different options, in any order."""
        left, count = list(options), least + self.below(most - least + 1)
        return [left.pop(self.below(len(left))) for _ in range(min(count, len(left)))]


C = TypeVar("C", bound=Chooser)


def step(method: Callable[Concatenate[C, P], T]) -> Callable[Concatenate[C, P], T]:
    """Gives each call its own node, so that simplifying it leaves the choices around it in place."""
    name = method.__name__

    @functools.wraps(method)
    def recorded(self: C, /, *args: P.args, **kwargs: P.kwargs) -> T:
        made, replayed = self.made, self.replayed
        if not self.random:
            earlier = sum(call.step == name for call in made.calls)
            alike = [call for call in replayed.calls if call.step == name]
            self.replayed = alike[earlier] if earlier < len(alike) else Choices()
        self.made = Choices(name)
        made.calls.append(self.made)
        result = method(self, *args, **kwargs)
        self.made, self.replayed = made, replayed
        return result

    return recorded

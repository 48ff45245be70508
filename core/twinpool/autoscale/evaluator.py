"""Runs a formula once against the state of a pool, as Batch does at each evaluation interval."""

import math
import random
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, NamedTuple

from twinpool.autoscale import language
from twinpool.autoscale.language import DEALLOCATION, DOUBLE, INTERVAL, STRING, TIMESTAMP, VECTOR
from twinpool.autoscale.samples import PERIOD_SECONDS, History
from twinpool.autoscale.syntax import Formula, Term
from twinpool.autoscale.timestamps import parse_time

MAX_STEPS = 20_000_000


class EvaluationError(Exception):
    """The evaluation failed, so Batch would leave the pool as it is."""


class TooMuchWorkError(Exception):
    """The evaluator has used up its steps."""


class _Stop(Exception):
    pass


class Value(NamedTuple):
    """A typed value. Intervals are seconds, and timestamps are seconds since 1970."""

    type: str
    data: Any


class PoolState(NamedTuple):
    """What a formula can read. `targets` and `nodes` are keyed by the long names of the two targets."""

    now: float
    history: History
    targets: Mapping[str, int]
    nodes: Mapping[str, int]
    slots_per_node: int = 1


class Decision(NamedTuple):
    """What a formula asks for. Fractions of a node are dropped, and a negative target counts as zero."""

    targets: Mapping[str, int]
    deallocation: str
    variables: Mapping[str, Value]


class Evaluator:
    """Evaluates one formula any number of times, within one budget of steps. `rand()` is repeatable."""

    def __init__(self, text: str, *, steps: int = MAX_STEPS) -> None:
        self.formula = Formula(text)
        self.random = random.Random(0)
        self._steps_left = steps

    def spend(self, steps: int) -> None:
        """Counts work, so that long windows and growing vectors cannot run for hours."""
        self._steps_left -= steps
        if self._steps_left < 0:
            raise TooMuchWorkError

    def evaluate(self, state: PoolState) -> Decision:
        run = _Run(self, state)
        with suppress(_Stop):
            for statement in self.formula.statements:
                try:
                    run.execute(statement)
                except (ArithmeticError, ValueError, OSError) as error:
                    line, _ = self.formula.position(statement.token)
                    reason = "division by zero" if isinstance(error, ZeroDivisionError) else error
                    raise EvaluationError(f"line {line}: {reason}") from None
        return run.decision()


def _known(name: str, known: Collection[str]) -> str:
    found = name if name in known else language.respelled(name, known)
    if found is None:
        raise ValueError(f"{name} is not known here")
    return found


def _data(value: Value, wanted: str) -> Any:
    if value.type != wanted:
        raise ValueError(f"expected a {wanted} but got a {value.type}")
    return value.data


def _check_arguments(signature: language.Signature, arguments: Sequence[Value]) -> None:
    if tuple(argument.type for argument in arguments) not in signature.arguments:
        raise ValueError(f"expected {signature.usage}")


class _Run:
    """One evaluation. Faults are raised as ValueError, which the evaluator gives a line number."""

    def __init__(self, evaluator: Evaluator, state: PoolState) -> None:
        self.evaluator = evaluator
        self.state = state
        self.variables: dict[str, Value] = {}

    def execute(self, statement: Term) -> None:
        if statement.kind != "assign":
            raise _Stop
        name, value = statement.text, self.value(statement.children[0])
        if name in language.READ_ONLY:
            raise ValueError(f"{name} is read-only")
        if name == DEALLOCATION:
            value = Value(STRING, _known(_data(value, STRING), language.DEALLOCATION_WORDS))
        elif name in language.TARGETS and not math.isfinite(_data(value, DOUBLE)):
            raise ValueError(f"{name} is not a finite number")
        self.variables[name] = value

    def decision(self) -> Decision:
        targets = {name: max(0, int(self.target(name))) for name in self.state.targets}
        return Decision(targets, self.variable(DEALLOCATION).data, self.variables)

    def target(self, long_name: str) -> float:
        for name, meaning in language.TARGETS.items():
            if meaning == long_name and name in self.variables:
                return float(self.variables[name].data)
        return float(self.state.targets[long_name])

    def value(self, node: Term) -> Value:
        self.evaluator.spend(1)
        match node.kind:
            case "number":
                return Value(DOUBLE, float(node.text))
            case "name":
                return self.variable(self.resolve(node.text))
            case "chain":
                return self.chain(node)
            case "call":
                return self.call(_known(node.text, language.FUNCTIONS), [self.value(item) for item in node.children])
            case "access":
                return self.access(node)
            case "choice":
                for condition, branch in zip(node.children[:-1:2], node.children[1::2], strict=True):
                    if _data(self.value(condition), DOUBLE):
                        return self.value(branch)
                return self.value(node.children[-1])
            case "unary":
                kind, data = self.value(node.children[0])
                if (node.text, kind) not in language.UNARY_TYPES:
                    raise ValueError(f"{node.text} does not apply to a {kind}")
                return Value(kind, -data if node.text == "-" else float(not data))
        return Value(STRING, node.text)

    def resolve(self, name: str) -> str:
        if name in self.variables or name in language.PREDEFINED:
            return name
        return _known(name, [*language.PREDEFINED, *self.variables])

    def variable(self, name: str) -> Value:
        if name in self.variables:
            return self.variables[name]
        if name in language.INTERVAL_SECONDS:
            return Value(INTERVAL, language.INTERVAL_SECONDS[name])
        if name in language.TARGETS:
            return Value(DOUBLE, self.target(language.TARGETS[name]))
        if name in language.NODE_COUNTS:
            return Value(DOUBLE, float(self.state.nodes[language.NODE_COUNTS[name]]))
        if name == language.SLOTS:
            return Value(DOUBLE, float(self.state.slots_per_node))
        if name in language.METRICS:
            latest = self.method(name, "GetSample", [Value(DOUBLE, 1)])
            return Value(DOUBLE, latest.data[0] if latest.data else 0.0)
        return Value(STRING, "requeue" if name == DEALLOCATION else name)

    def chain(self, node: Term) -> Value:
        left = self.value(node.children[0])
        for step in node.children[1:]:
            right = self.value(step.children[0])
            result = language.BINARY_TYPES.get((left.type, step.text, right.type))
            if result is None:
                raise ValueError(f"there is no operation {left.type} {step.text} {right.type}")
            operate = language.OPERATORS[step.text]
            if result == VECTOR:
                self.evaluator.spend(len(left.data))
                others = right.data if right.type == VECTOR else [right.data] * len(left.data)
                if len(others) != len(left.data):
                    raise ValueError("the vectors differ in length")
                left = Value(VECTOR, list(map(operate, left.data, others)))
            else:
                left = Value(result, float(operate(left.data, right.data)))
        return left

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        if name in language.FIXED_FUNCTIONS:
            return self.fixed_call(name, arguments)
        numbers: list[float] = []
        for argument in arguments:
            items = argument.data if argument.type == VECTOR else [_data(argument, DOUBLE)]
            self.evaluator.spend(len(items))
            numbers += items
        if name in language.AGGREGATES:
            if not numbers and name not in language.TAKE_NO_VALUES:
                raise ValueError(f"{name}() got no samples")
            return Value(DOUBLE, float(language.AGGREGATES[name](numbers)))
        if name in language.ELEMENTWISE:
            numbers = [float(language.ELEMENTWISE[name](number)) for number in numbers]
        result = language.list_result(name, [argument.type for argument in arguments])
        return Value(result, numbers[0] if result == DOUBLE else numbers)

    def fixed_call(self, name: str, arguments: Sequence[Value]) -> Value:
        if name in ("val", "percentile") and arguments and arguments[0].type == DOUBLE:
            arguments = [Value(VECTOR, [arguments[0].data]), *arguments[1:]]  # the result of GetSamplePercent
        _check_arguments(language.FIXED_FUNCTIONS[name], arguments)
        if name == "stop":
            raise _Stop
        if name == "rand":
            return Value(DOUBLE, self.evaluator.random.random())
        if name == "time":
            moment = parse_time(arguments[0].data) if arguments and arguments[0].data else self.state.now
            if moment is None:
                raise ValueError("time() got a string that is not a time")
            return Value(TIMESTAMP, moment)
        numbers, index = arguments[0].data, arguments[1].data
        if name == "percentile":
            if not 0 <= index <= 100:
                raise ValueError("percentile() takes a percent from 0 to 100")
            self.evaluator.spend(len(numbers))
            numbers, index = sorted(numbers), max(0, math.ceil(index * len(numbers) / 100) - 1)
        if not 0 <= index < len(numbers):
            raise ValueError(f"{name}() got too few samples")
        return Value(DOUBLE, numbers[int(index)])

    def access(self, node: Term) -> Value:
        owner, *steps = node.children
        if owner.kind == "name" and steps[0].kind == "method":
            call = steps.pop(0)
            arguments = [self.value(argument) for argument in call.children]
            value = self.method(_known(owner.text, language.SAMPLED), _known(call.text, language.METHODS), arguments)
        else:
            value = self.value(owner)
        for step in steps:
            moment = datetime.fromtimestamp(_data(value, TIMESTAMP), timezone.utc)
            member = _known(step.text, language.TIMESTAMP_MEMBERS)
            value = Value(DOUBLE, float(moment.isoweekday() % 7 if member == "weekday" else getattr(moment, member)))
        return value

    def method(self, metric: str, name: str, arguments: Sequence[Value]) -> Value:
        _check_arguments(language.METHODS[name], arguments)
        history, now = self.state.history, self.state.now
        if name == "GetSamplePeriod":
            return Value(INTERVAL, float(PERIOD_SECONDS))
        if name == "HistoryBeginTime":
            return Value(TIMESTAMP, history.start)
        if name == "Count":
            return Value(DOUBLE, float(history.count(metric, now)))
        if arguments[0].type == DOUBLE:
            positions = history.latest(metric, now, int(arguments[0].data))
        else:
            bounds = [now - data if kind == INTERVAL else data for kind, data in arguments if kind != DOUBLE]
            after, until = sorted([*bounds, now][:2])
            positions = history.between(metric, now, after, until)
            percent = min(100.0, 100 * len(positions) * PERIOD_SECONDS / (until - after)) if positions else 0.0
            if name == "GetSamplePercent":
                return Value(DOUBLE, percent)
            if arguments[-1].type == DOUBLE and percent < arguments[-1].data:
                raise ValueError(f"{metric} has fewer than {arguments[-1].data:g} percent of its samples")
        self.evaluator.spend(len(positions))
        return Value(VECTOR, history.values(metric, positions))

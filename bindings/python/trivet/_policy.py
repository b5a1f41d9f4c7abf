"""How agents are scored."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, TypedDict

from . import _native
from ._model import Model
from ._types import Names


class PolicyOptions(TypedDict, total=False):
    """The arguments of Policy, which Roster.score and Roster.assign also take."""

    weights: Mapping[str, float] | None
    defaults: Mapping[str, float] | None
    penalty: float
    min_score: float | None
    seed: int | None
    model: Model | None
    model_attributes: Names | None
    model_weight: float
    model_output: int
    model_candidates: int | None


class Policy:
    """The terms of a score. It never changes, so make it once and use it often.

        score = weights["similarity"] * (best cosine over the agent's skills, after the blend)
              + sum of weights[name] * attribute
              + model_weight * model(task's features, agent's attributes)[model_output]
              - penalty * (units that the agent holds)

    The weight "similarity" is 1 unless given, and the others 0. An agent that lacks a weighted
    attribute is not eligible, unless `defaults` has a value for it. The model gets the attributes
    in `model_attributes`, or all in the roster's order, and only the best `model_candidates` agents
    by the other terms, if that is given. Ties go to the earlier agent or, with a `seed`, by a hash
    of the seed, the task and the agent.
    """

    __slots__ = ("_compiled", "_model", "_uses_similarity", "_values")

    def __init__(
        self,
        *,
        weights: Mapping[str, float] | None = None,
        defaults: Mapping[str, float] | None = None,
        penalty: float = 0.0,
        min_score: float | None = None,
        seed: int | None = None,
        model: Model | None = None,
        model_attributes: Names | None = None,
        model_weight: float = 1.0,
        model_output: int = 0,
        model_candidates: int | None = None,
    ) -> None:
        if model is not None and not isinstance(model, Model):
            raise TypeError("model: expected a trivet.Model, from Runtime.model")
        weights, defaults = dict(weights or ()), dict(defaults or ())
        if not (model_attributes is None or isinstance(model_attributes, str)):
            model_attributes = tuple(model_attributes)
        of_model = model_attributes, model_weight, model_output, model_candidates
        self._values = weights, defaults, penalty, min_score, seed, model, *of_model
        self._model = None if model is None else model._handle
        rest = weights.copy()
        similarity = rest.pop("similarity", 1.0)
        self._uses_similarity = similarity != 0
        self._compiled = _native.policy_create(
            similarity,
            rest.items(),
            defaults.items(),
            penalty,
            -math.inf if min_score is None else min_score,
            *of_model,
            seed,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        options = dict(zip(PolicyOptions.__annotations__, self._values, strict=True))
        return partial(Policy, **options), ()  # type: ignore[arg-type]


_DEFAULT = Policy()


def chosen(policy: Policy | None, options: PolicyOptions) -> Policy:
    """Returns a call's policy, which is given either as a Policy or as keyword options."""
    if policy is None:
        return Policy(**options) if options else _DEFAULT
    if options or not isinstance(policy, Policy):
        raise TypeError("give either a trivet.Policy, or its options by name")
    return policy

"""The settings of `classify`, and its place among the methods."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from ...cells import Sample
from ...errors import InputError
from ...features.labels import TrainingLabels, draw_usable, sample_to_fit
from ...features.recipe import Recipe
from ...feedback import Feedback
from ...model.classes import Fade
from ...model.measures import CONFIDENCE, DISTANCE, NOVELTY, PROBABILITIES
from ...model.model import Model
from ...settings import setting
from ...threads import Workers
from ..base import ACCURACY, Method
from ..context import spatial_scale_setting
from .learner import Learner

# A fit's memory grows with its rows times its landmarks.
_MOST_ROWS = 20_000


@dataclass(frozen=True, kw_only=True)
class Classify(Method):
    """Regression kriging of known units, on each cell's values, neighbourhood and position."""

    name = "classify"
    title = "Kriging classifier"
    measures = (DISTANCE, PROBABILITIES, CONFIDENCE, NOVELTY)
    figures = (ACCURACY,)
    supervised = True
    takes_outcrops = True
    modules = ("scipy.linalg", "scipy.spatial")

    layers_only: bool = setting(
        False,
        "Go by the layers alone",
        "Position is not used, and labelled cells are classified like any other. This shows where "
        "the layers disagree with a geological map.",
        axes=(2, 3),
    )
    spatial_scale: float = spatial_scale_setting()
    min_opacity: float = setting(
        Fade.min_opacity,
        "Opacity of doubtful cells (%)",
        "Opacity rises evenly from this at a probability of 0 to solid at 1. Cells unlike any "
        "training sample get this too. 100 turns the fade off.",
        low=0,
        high=100,
    )

    def learner(self, sample: Sample, recipe: Recipe, feedback: Feedback) -> Learner:
        """Return what fits models with these settings to the sample's source."""
        use_position = not self.layers_only
        return Learner(sample, recipe, self.spatial_scale, use_position, self.seed, feedback)

    def finished(self, model: Model) -> Model:
        """Return a learner's model with these settings and their fade."""
        return replace(model, settings=asdict(self), fade=Fade(self.min_opacity, 1))

    def fit_model(
        self,
        sample: Sample,
        recipe: Recipe,
        labels: TrainingLabels | None,
        workers: Workers,
        feedback: Feedback,
    ) -> Model:
        if labels is None:
            raise InputError("The training data have no points, lines or polygons to learn from.")
        most = len(labels.classes) if sample.axes else min(self.sample_size, _MOST_ROWS)
        labels = draw_usable(labels, most, self.seed, feedback)
        learner = self.learner(sample_to_fit(sample, labels), recipe, feedback)
        return self.finished(learner.fit(labels, workers, feedback))

"""Apply a fusion model to new scores, forecast its threshold, and save and load it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.fusion.alignment import AlignedScores, validate_matchers
from rankcast.fusion.candidates import CandidateLists, MergedCandidates
from rankcast.fusion.codec import JsonKey, decode_fields, encode_fields
from rankcast.fusion.cohort import (
    align_cohort,
    build_gallery_cohort,
    is_gallery_cohort,
    load_cohort_scores,
)
from rankcast.fusion.combiner import Combiner
from rankcast.fusion.context.model import ContextCombiner
from rankcast.fusion.cross_fitting import (
    GALLERY_COHORT,
    MIN_SUBJECTS,
    NO_COHORT,
    PROBE_COHORT,
    CrossFittedScores,
)
from rankcast.fusion.fused import FusedScores, build_fused_lists, derive_fused_set
from rankcast.fusion.inputs import MatcherInput, prepare_inputs
from rankcast.fusion.methods import METHODS, get_combiner_class
from rankcast.fusion.storage import build_corruption_error, read_model, write_model
from rankcast.scores import ScoreSet

if TYPE_CHECKING:
    import rankcast

Cohort: TypeAlias = Sequence[ScoreSet] | Literal["gallery"] | None

LIST_NOTE = (
    "This forecast assumes that fusion sees as large a fraction of each row as in training. Short "
    "candidate lists from a larger gallery give a higher FNIR and a lower FPIR at this threshold. "
    "For those, pass fused lists of held-out probes in that gallery to the threshold forecast."
)
_COHORT_MODES: dict[bool | Literal["gallery"], str] = {
    False: NO_COHORT,
    True: PROBE_COHORT,
    "gallery": GALLERY_COHORT,
}


@dataclass(frozen=True, repr=False)
class FusionModel:
    """A trained combiner, with what it needs to check its inputs and to forecast its threshold.

    Attributes
    ----------
    method : str
        One of `rankcast.fusion.METHODS`.
    inputs : tuple of MatcherInput
        Each matcher's name, direction, failure values and non-mated quantiles.
    combiner : Combiner
        The method's fitted function.
    correlations : ndarray of shape (matcher_count, matcher_count), optional
        The correlations of the matchers' non-mated scores, for fusing candidate lists.
    cross_fitted : CrossFittedScores, optional
        An anonymous summary of the training probes' out-of-fold fused scores.
    """

    method: Annotated[str, JsonKey("method")]
    inputs: Annotated[tuple[MatcherInput, ...], JsonKey("inputs")]
    combiner: Combiner
    correlations: Annotated[FloatArray | None, JsonKey("correlations")] = None
    cross_fitted: Annotated[CrossFittedScores | None, JsonKey("cross_fitted")] = None

    def __repr__(self) -> str:
        return f"<FusionModel {self.method!r} of {', '.join(i.name for i in self.inputs)}>"

    @property
    def cohort_options(self) -> list[bool | Literal["gallery"]]:
        """The values of `cohort` for which `forecast_threshold` has cross-fitted scores."""
        modes = self.cross_fitted.mated_scores if self.cross_fitted else {}
        return [option for option, mode in _COHORT_MODES.items() if mode in modes]

    def apply(
        self, matchers: Sequence[ScoreSet], cohort: Cohort = None, *, check_units: bool = True
    ) -> ScoreSet:
        """Fuse new scores. No mate need be known, and each probe is fused independently.

        Parameters
        ----------
        matchers : sequence of ScoreSet
            The matchers' scores or candidate lists, in the order and the units of training.
        cohort : sequence of ScoreSet or "gallery", optional
            Each matcher's scores against the same gallery, of non-mated probes or of the gallery's
            own references. "gallery" computes the latter from embeddings. A method that does not
            accept a cohort ignores it.
        check_units : bool
            Whether to raise `InputError` for scores that are not distributed as in training.

        Returns
        -------
        ScoreSet
            Similarities, in the first matcher's row and column order. Given candidate lists, it
            lists every subject that any matcher listed.
        """
        aligned = AlignedScores.from_matchers(
            prepare_inputs(self.inputs, matchers, "matcher", check_units)
        )
        combiner, cohort_set = self._adapt_combiner(aligned, cohort, check_units)
        template, name = validate_matchers(matchers)[0], f"fused ({self.method})"
        if not aligned.has_lists:
            source = FusedScores(aligned, combiner, cohort_set is not None).to_source()
            return derive_fused_set(template, aligned, name, source=source)
        gallery, merged = aligned.merge_lists()
        columns = merged.subject_indices
        if cohort_set is not None:
            columns = np.searchsorted(np.sort(cohort_set.subjects), gallery.subjects[columns])
        fused = self._fuse_merged(combiner, merged, columns)
        gallery = gallery.evolve(probe_ids=template.probe_ids)
        return build_fused_lists(gallery, aligned, fused, merged.subject_indices, name)

    def fuse_candidates(
        self, candidate_scores: Sequence[ArrayLike], candidate_indices: Sequence[ArrayLike]
    ) -> tuple[FloatArray, IntArray]:
        """Fuse search engines' arrays directly, with no ids, no cohort and no check of units.

        Parameters
        ----------
        candidate_scores, candidate_indices : sequence of array-like of shape (probe_count, K)
            Each matcher's best scores and their subjects' indices in one gallery, such as FAISS's
            `D` and `I`. K may differ between matchers. An index of -1 is padding.

        Returns
        -------
        scores, indices : ndarray of shape (probe_count, candidate_count)
            The fused scores of every listed subject, best first, padded with `-inf` and -1.
        """
        if not len(candidate_scores) == len(candidate_indices) == len(self.inputs):
            raise InputError(
                f"`candidate_scores` and `candidate_indices` each need {len(self.inputs)} arrays; "
                f"got {len(candidate_scores)} and {len(candidate_indices)}."
            )
        triples = zip(self.inputs, candidate_scores, candidate_indices, strict=True)
        merged = MergedCandidates.from_lists(
            [CandidateLists.from_arrays(s, c, i.sign, i.failure_values) for i, s, c in triples]
        )
        self._check_cohort_requirement()
        fused = self._fuse_merged(self.combiner, merged, merged.subject_indices)
        ranked = CandidateLists.from_arrays(fused, merged.subject_indices)
        return ranked.scores, ranked.subject_indices

    def extract_features(
        self, matchers: Sequence[ScoreSet], cohort: Cohort = None
    ) -> list[dict[str, FloatArray]]:
        """Return the features from which the context method computes its fused scores.

        Parameters
        ----------
        matchers, cohort
            As in `apply`, with complete rows.

        Returns
        -------
        list of dict
            For each matcher, arrays of shape (probe_count, subject_count) by feature name, in the
            order of the first matcher's probes and `subjects`.
        """
        aligned = AlignedScores.from_matchers(
            prepare_inputs(self.inputs, matchers, "matcher", True)
        )
        combiner = self._adapt_combiner(aligned, cohort, True)[0]
        if not isinstance(combiner, ContextCombiner) or aligned.has_lists:
            raise InputError('Only the "context" method has features, and only of complete rows.')
        scores = aligned.get_block(slice(None))
        return [
            {
                name: np.broadcast_to(values, scores.shape[1:])[:, aligned.subject_columns]
                for name, values in features.items()
            }
            for features in combiner.extract_features(scores)
        ]

    def get_cross_fitted_scores(self, cohort: bool | Literal["gallery"] = False) -> ScoreSet:
        """Return the training probes' out-of-fold fused scores, to forecast the fused system.

        Parameters
        ----------
        cohort : bool or "gallery"
            Whether the scores are fused with a cohort of probes, or of the gallery's references.

        Returns
        -------
        ScoreSet
            Each probe's mated score and 16 best non-mated scores, with numbers for ids.
        """
        if self.cross_fitted is None:
            raise InputError(
                "This model holds no cross-fitted scores. Train it again with this release, on at "
                f"least {MIN_SUBJECTS} mated subjects."
            )
        if not isinstance(cohort, bool | str) or cohort not in _COHORT_MODES:
            raise InputError(f'`cohort` must be False, True or "gallery"; got {cohort!r}.')
        mode = _COHORT_MODES[cohort] if self.combiner.accepts_cohort else NO_COHORT
        if mode not in self.cross_fitted.mated_scores:
            raise InputError(
                f'This "{self.method}" model was not trained for use with `cohort={cohort!r}`.'
            )
        return self.cross_fitted.to_score_set(mode, f"fused ({self.method})")

    def forecast_threshold(
        self,
        gallery_sizes: ArrayLike,
        fpir: float = 0.05,
        cohort: bool | Literal["gallery"] = False,
        level: float = 0.9,
        seed: int = 0,
    ) -> "rankcast.forecasting.ThresholdForecast":
        """Forecast the threshold on this model's fused scores, and the FNIR at it.

        Parameters
        ----------
        gallery_sizes : int or sequence of int
            Numbers of enrolled subjects.
        fpir : float
            The target false positive identification rate.
        cohort : bool or "gallery"
            As in `get_cross_fitted_scores`.
        level : float
            Confidence level of the intervals.
        seed : int

        Returns
        -------
        ThresholdForecast
            As from `rankcast.forecast_threshold`.
        """
        import rankcast  # forecasting is a higher layer, so it is reached by its public name

        scores = self.get_cross_fitted_scores(cohort)
        result = rankcast.forecast_threshold(scores, gallery_sizes, fpir, level=level, seed=seed)
        return replace(result, notes=(*result.notes, LIST_NOTE))

    def save(self, path: str | Path) -> None:
        """Write a JSON file that `load_fusion` reads, in this release and every later one.

        Parameters
        ----------
        path : str or Path
        """
        write_model(path, encode_fields(self) | {"fit": encode_fields(self.combiner)})

    def _adapt_combiner(
        self, aligned: AlignedScores, cohort: Cohort, check_units: bool
    ) -> tuple[Combiner, ScoreSet | None]:
        """Return the combiner for `cohort`, and the cohort's first set if the combiner uses it."""
        if cohort is None:
            self._check_cohort_requirement()
            return self.combiner, None
        if isinstance(cohort, str) and cohort == "gallery":
            score_sets = build_gallery_cohort(aligned)
        else:
            score_sets = prepare_inputs(self.inputs, cohort, "cohort matcher", check_units)
        aligned_cohort = align_cohort(score_sets, aligned)
        if not self.combiner.accepts_cohort:
            return self.combiner, None
        # Lists use only column statistics, which mean the same for both kinds of cohort.
        is_gallery = is_gallery_cohort(score_sets) and not aligned.has_lists
        mode = GALLERY_COHORT if is_gallery else PROBE_COHORT
        combiner = self.combiner.with_cohort(load_cohort_scores(aligned_cohort), mode)
        return combiner, aligned_cohort.first_set

    def _check_cohort_requirement(self) -> None:
        """Raise `InputError` if the method cannot be applied without a cohort."""
        if self.combiner.requires_cohort:
            raise InputError(
                f'The "{self.method}" method needs a `cohort`: each matcher\'s scores of other '
                "people's probes against the same gallery."
            )

    def _fuse_merged(
        self, combiner: Combiner, merged: MergedCandidates, columns: IntArray
    ) -> FloatArray:
        """Return the fused scores of `merged`, whose subjects are the cohort's `columns`."""
        if self.correlations is None:
            raise InputError(
                "A version 1 model cannot fuse candidate lists. Train it again with this release."
            )
        normalizers = [i.distribution.normalizer for i in self.inputs if i.distribution]
        scores = merged.impute_censored(normalizers, self.correlations).scores
        fused = combiner.fuse_candidates(scores, columns)
        return np.where(merged.subject_indices >= 0, fused, -np.inf)


def load_fusion(path: str | Path) -> FusionModel:
    """Read a saved fusion model.

    Parameters
    ----------
    path : str or Path
        A JSON file that `FusionModel.save` wrote, in this release or an earlier one.

    Returns
    -------
    FusionModel
    """
    try:
        content = read_model(path)
        if content["method"] not in METHODS:
            raise InputError(
                f'{path}: the method "{content["method"]}" is unknown. It needs a newer rankcast.'
            )
        combiner = decode_fields(get_combiner_class(content["method"]), content["fit"])
        return decode_fields(FusionModel, content, combiner=combiner)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise build_corruption_error(path, f"a field is missing or malformed ({error})") from None

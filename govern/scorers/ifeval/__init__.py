"""IFEval (Zhou et al. 2023): instructions whose following can be checked by rule."""

from govern.scorers.ifeval.scorer import IfEval

SCORER = IfEval

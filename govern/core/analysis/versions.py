"""Every version of the analysis. A freeze names its own, so nobody chooses one after seeing the rows."""

from collections.abc import Callable

from govern.core.analysis.settled import Settled
from govern.core.analysis.v1.analyse import analyse as analyse_1
from govern.core.analysis.v2.analyse import analyse as analyse_2
from govern.core.format.figures import Figures
from govern.core.format.frozen import Frozen
from govern.core.format.rows import Rows

ANALYSES: dict[int, Callable[[Frozen, Rows, Settled], Figures]] = {1: analyse_1, 2: analyse_2}
LATEST = max(ANALYSES)


def analyse(frozen: Frozen, rows: Rows, settled: Settled | None = None) -> Figures:
    """Every figure and verdict. Raises BreachError unless the rows are those that the freeze calls for."""
    return ANALYSES[frozen.analysis_version](frozen, rows, settled or Settled())

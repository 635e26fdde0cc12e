"""The look that the charts share.

Margins are set by hand, since a layout engine would draw each figure twice.
"""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from cache_harness.reports.wording import shortened
from cache_harness.suite.results import ScenarioResult

# Hues from the Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, RED, SKY = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"
INK, GREY, FAINT = "#1f2328", "#656d76", "#e4e7eb"

WIDTH_INCHES = 10.0
HEADER_INCHES = 1.2
FOOTER_INCHES = 0.6
_EDGE_INCHES = 0.25
_DOTS_PER_INCH = 120


@contextmanager
def house_style() -> Iterator[None]:
    """Charts are built and drawn inside this."""
    with warnings.catch_warnings(), rc_context({
        "text.parse_math": False,  # a name such as `$x_$` is text
        "text.usetex": False,
        "font.size": 10,
        "text.color": INK,
        "axes.facecolor": "white",
        "axes.edgecolor": GREY,
        "axes.labelcolor": GREY,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.spines.left": False,
        "grid.color": FAINT,
        "xtick.color": GREY,
        "ytick.color": GREY,
        "ytick.major.size": 0,
    }):  # fmt: skip
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


class Canvas:
    """A figure with a title, a line that says what it is of, and room for a legend."""

    def __init__(self, title: str, subject: str, scenario: ScenarioResult, plot_inches: float) -> None:
        self.caption = f"{title}: {subject}, {scenario.model}"
        self._height_inches = HEADER_INCHES + plot_inches + FOOTER_INCHES
        self.figure = Figure((WIDTH_INCHES, self._height_inches), dpi=_DOTS_PER_INCH, facecolor="white")
        source = f"{shortened(subject, 56)} on {shortened(scenario.model, 44)} ({shortened(scenario.provider, 16)})"
        self.figure.text(*self._from_top(0.38), shortened(title, 80), size=14, weight="bold")
        self.figure.text(*self._from_top(0.64), source, color=GREY)
        corner = 1 - _EDGE_INCHES / WIDTH_INCHES, 0.12 / self._height_inches
        self.figure.text(*corner, "Modelled; tokens are estimates", color=GREY, size=9, ha="right")

    def axes(self, height_inches: float, *, left: float, right: float = 0.35, lift: float = 0.0) -> Axes:
        """A plot with these margins in inches, `lift` above the footer."""
        width, height = WIDTH_INCHES, self._height_inches
        bottom = (FOOTER_INCHES + lift) / height
        return self.figure.add_axes((left / width, bottom, 1 - (left + right) / width, height_inches / height))

    def legend(self, entries: Sequence[tuple[Artist, str]]) -> None:
        self.figure.legend(
            [handle for handle, _ in entries],
            [shortened(name) for _, name in entries],
            loc="center left",
            bbox_to_anchor=self._from_top(0.93),
            ncols=len(entries),
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            handlelength=2,
            handletextpad=0.5,
        )

    def png(self) -> bytes:
        buffer = io.BytesIO()
        FigureCanvasAgg(self.figure).print_png(buffer, pil_kwargs={"compress_level": 3})  # type: ignore[no-untyped-call]
        return buffer.getvalue()

    def _from_top(self, inches: float) -> tuple[float, float]:
        return _EDGE_INCHES / WIDTH_INCHES, 1 - inches / self._height_inches


def margin_inches(labels: Sequence[str]) -> float:
    """Room for a column of these labels beside a plot."""
    return 2 * _EDGE_INCHES + 0.078 * max(map(len, labels), default=0)


def count_along(axis: Axis, title: str, ticks: int = 6) -> None:
    axis.set_major_locator(MaxNLocator(ticks, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axis.set_label_text(title)


def series_colour(index: int) -> str:
    colours = (SKY, ORANGE, PINK, INK, GREEN, GREY)
    return colours[index % len(colours)]

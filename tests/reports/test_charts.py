import pytest
from matplotlib.text import Text

from cache_harness.reports.charts import CHARTS
from cache_harness.reports.charts.canvas import house_style
from reports.made_results import make_run, make_scenario


@pytest.mark.parametrize("name", ["<script>", "</script>", "$x_$"])
def test_a_name_is_drawn_as_it_is_spelled(name):
    runs = [make_run(layout, variant, label=name) for layout in (name, "eager") for variant in (name, "b")]
    scenario = make_scenario(*runs, model=name)
    with house_style():
        for draw in CHARTS.values():
            canvas = draw([scenario])
            assert canvas.png().startswith(b"\x89PNG")
            named = [text for text in canvas.figure.findobj(Text) if name in text.get_text()]
            assert named
            assert not any(text.get_parse_math() for text in named)

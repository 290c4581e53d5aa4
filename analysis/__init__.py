"""Statistics, figures and the report, from stored results only. See `docs/report.md`."""

from routelab.analysis.agreement import compare_backends
from routelab.analysis.chart import Chart
from routelab.analysis.comparisons import compare_entries, judge_entries
from routelab.analysis.cost_regions import cost_regions_chart
from routelab.analysis.exporting import charts_of, export, tables_of
from routelab.analysis.measures import measure_flows, measure_over_time, measure_periods
from routelab.analysis.menus import Menu
from routelab.analysis.pooling import compare_over_networks
from routelab.analysis.reaction import reaction_times
from routelab.analysis.report import write_report
from routelab.analysis.settling import settling_times
from routelab.analysis.shaping import measure_shaping
from routelab.analysis.sweeps import compare_sweep, judge_sweep, measure_sweep
from routelab.analysis.table import Table
from routelab.analysis.verdict import verdict_text
from routelab.analysis.yardsticks import measure_yardsticks

__all__ = [
    "Chart",
    "Menu",
    "Table",
    "charts_of",
    "compare_backends",
    "compare_entries",
    "compare_over_networks",
    "compare_sweep",
    "cost_regions_chart",
    "export",
    "judge_entries",
    "judge_sweep",
    "measure_flows",
    "measure_over_time",
    "measure_periods",
    "measure_shaping",
    "measure_sweep",
    "measure_yardsticks",
    "reaction_times",
    "settling_times",
    "tables_of",
    "verdict_text",
    "write_report",
]

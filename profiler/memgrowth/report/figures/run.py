"""All the charts of one run, as one figure."""

from memgrowth.analysis.assessment import Assessment
from memgrowth.report.figures import details, style
from memgrowth.report.figures.axis import Axis, View
from memgrowth.report.figures.growth import growth_panel
from memgrowth.report.figures.panel import stack
from memgrowth.store.recording import Recording


def run_figure(recording: Recording, assessment: Assessment, view: View) -> style.Figure:
    if assessment.timeline.is_empty():
        return style.empty_figure("No steps have been recorded.")
    axis = Axis(assessment.timeline, view)
    unit = style.Unit.fitting(assessment.peak_bytes or 0)
    panels = [
        growth_panel(assessment, axis, view),
        *details.composition_panels(assessment, axis, unit),
        *details.process_panels(recording, assessment, axis, unit),
        *details.device_panels(recording, axis),
        *details.value_panels(recording, axis, view),
    ]
    return stack(panels, axis)

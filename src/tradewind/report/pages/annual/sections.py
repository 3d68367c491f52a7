"""The sections of the year-ahead outlook's page, with their words."""

from collections.abc import Iterator
from functools import partial

from tradewind.report.pages.annual import figures as draw
from tradewind.report.sections import Digest, Panel, Section
from tradewind.report.wording import percent


def of_precursors(summary: Digest) -> Iterator[Section]:
    for kind, method in summary["precursors"].items():
        title = f"{method['title']}: {method['signal'] or 'no forecast'} in {summary['year']}"
        yield (entropy if kind == "entropy" else crossing)(title, method, summary["observed"])


def crossing(title: str, method: Digest, observed: Digest) -> Section:
    lapse = ", and it lapses if the index reaches 0.5 K later that year" * (method["rule"] == "ii")
    caption = (
        f"From {method['source']}. An alarm forecasts an onset in the next year. "
        f"It is a rise through the threshold while the newest season is under 0.5 K{lapse} "
        f"(rule {method['rule']})."
    )
    words = "The series and its alarms. El Niños are shaded."
    panels = [Panel(words, partial(draw.alarms, method, observed), 2.7, True)]
    if method["threshold"] is not None:
        caption += f" The threshold is {method['threshold']:.3f}."
    if fragility := method["fragility"]:
        caption += (
            " In {}–{}, the best ones run from {:.3f} to {:.3f}. "
            "Other draws of those years give {:.2f} to {:.2f}"
        ).format(*fragility["learning_years"], *fragility["best"], *fragility["resampled"])
        share = (
            f", and {percent(fragility['share_with_alarm'])} of them would raise an alarm in the last year"
        )
        caption += share * bool(method["signal"]) + "."
        panels += [
            Panel(
                "The ROC of rule i as the threshold varies. The dot is the one in use.",
                partial(draw.roc, method),
            ),
            Panel(
                "The threshold’s fragility. The band holds 90% of the draws.",
                partial(draw.threshold_scores, method),
            ),
        ]
    return Section(title, caption, panels)


def entropy(title: str, method: Digest, observed: Digest) -> Section:
    caption = f"From {method['source']}. A line through earlier El Niños gives the peak from the entropy."
    panels = []
    if any(value is not None for value in method["magnitudes"]):
        words = "Each bar stands in the year of its forecast. El Niños are shaded."
        panels.append(Panel(words, partial(draw.magnitudes, method, observed), 2.7, True))
    if line := method["line"]:
        caption += (
            f" The entropy is {method['entropy'][-1]:.2f}, and the line passes 0.5 K at "
            f"{line['threshold']:.2f}. "
            f"If an El Niño comes, its peak would be {line['magnitude']:.2f} ± {line['error']:.2f} K."
        ).replace(" -", " −")
        words = "This year’s forecast (square). Open circles are missed events, which the line leaves out."
        panels.append(Panel(words, partial(draw.magnitude_line, method, observed)))
    if method["setting"]:
        caption += f" Each year’s setting is the best on the events before it; now {method['setting']}."
    else:
        caption += " If the entropy’s settings were chosen on these years, the record below flatters it."
    return Section(title, caption, panels)


def cooling(found: Digest, title: str = "La Niña or neutral") -> Section:
    caption = (
        f"Of {found['cases']} pairs of winters without El Niño, {found['la_nina_cases']} ended in La Niña."
    )
    if found["applies"]:
        method = (
            "a logistic regression" if found["weights"] else "their plain share, for want of a regression,"
        )
        rule = found["laplace"]
        caption += (
            f" With {found['season']} at {found['autumn']:+z.1f} K, {method} gives La Niña "
            f"{percent(found['la_nina'])} if no El Niño comes. "
            f"After autumns in the same phase, {rule['neutral']} of {rule['cases']} were neutral, "
            f"so Laplace’s rule gives {percent(rule['la_nina'])}."
        ).replace(" -", " −")
    else:
        caption += " They do not apply while an El Niño is under way."
    panels = [
        Panel(
            "One year against the next, coloured by episode. The line is this year.",
            partial(draw.year_to_year, found),
        ),
        Panel("The logistic regression, with this year’s 90% interval.", partial(draw.logistic, found)),
    ]
    return Section(title, caption, panels)

"""The page of the year-ahead outlook: the odds, each precursor's evidence, and La Niña against neutral."""

from functools import partial

from tradewind.report import Summary
from tradewind.report.figures import Panel, Section, image
from tradewind.report.pages.annual import charts
from tradewind.report.render import number, render
from tradewind.report.wording import percent


def annual_page(outlook: Summary) -> str:
    """The page for the summary of a year-ahead outlook."""
    precursors = {}
    for kind, method in outlook["precursors"].items():
        title = f"{method['title']}: {method['signal'] or 'no forecast'} in {outlook['year']}"
        section = entropy_section if kind == "entropy" else threshold_section
        precursors[kind] = section(title, method, outlook["observed"])
    return render(
        "report/pages/annual/annual.html",
        outlook=outlook,
        odds_image=image(partial(charts.odds, outlook)),
        precursor_sections=precursors,
        la_nina_section=la_nina_section("La Niña or neutral", outlook["cooling"]),
    )


def threshold_section(title: str, method: Summary, observed: Summary) -> Section:
    """A precursor that raises an alarm when it rises through a threshold."""
    lapse = ", and it lapses if the index reaches 0.5 K later that year" if method["rule"] == "ii" else ""
    caption = (
        f"From {method['source']}. An alarm forecasts an onset in the next year. "
        f"It is a rise through the threshold while the newest season is under 0.5 K{lapse} "
        f"(rule {method['rule']})."
    )
    alarms = partial(charts.alarms, method, observed)
    panels = [Panel("The series and its alarms. El Niños are shaded.", alarms, 2.7, is_wide=True)]
    if method["threshold"] is not None:
        caption += f" The threshold is {method['threshold']:.3f}."
    if fragility := method["fragility"]:
        caption += (
            " In {}–{}, the best ones run from {:.3f} to {:.3f}. "
            "Other draws of those years give {:.2f} to {:.2f}"
        ).format(*fragility["learning_years"], *fragility["best"], *fragility["resampled"])
        if method["signal"]:
            share = percent(fragility["share_with_alarm"])
            caption += f", and {share} of them would raise an alarm in the last year"
        caption += "."
        roc, scores = partial(charts.roc, method), partial(charts.threshold_scores, method)
        panels.append(Panel("The ROC of rule i as the threshold varies. The dot is the one in use.", roc))
        panels.append(Panel("The threshold’s fragility. The band holds 90% of the draws.", scores))
    return Section(title, caption, panels)


def entropy_section(title: str, method: Summary, observed: Summary) -> Section:
    """The regression of El Niño's peak on the entropy of the year before."""
    caption = f"From {method['source']}. A line through earlier El Niños gives the peak from the entropy."
    panels = []
    if any(value is not None for value in method["magnitudes"]):
        label = "Each bar stands in the year of its forecast. El Niños are shaded."
        panels.append(Panel(label, partial(charts.magnitudes, method, observed), 2.7, is_wide=True))
    if line := method["line"]:
        caption += (
            f" The entropy is {number(method['entropy'][-1])}, and the line passes 0.5 K at "
            f"{number(line['threshold'])}. "
            f"If an El Niño comes, its peak would be {number(line['magnitude'])} ± {number(line['error'])} K."
        )
        label = "This year’s forecast (square). Open circles are missed events, which the line leaves out."
        panels.append(Panel(label, partial(charts.magnitude_line, method, observed)))
    if method["setting"]:
        caption += f" Each year’s setting is the best on the events before it; now {method['setting']}."
    else:
        caption += " If the entropy’s settings were chosen on these years, the record below flatters it."
    return Section(title, caption, panels)


def la_nina_section(title: str, cooling: Summary) -> Section:
    """The chance of La Niña if no El Niño comes, from the index of the autumn before."""
    caption = (
        f"Of {cooling['cases']} pairs of winters without El Niño, "
        f"{cooling['la_nina_cases']} ended in La Niña."
    )
    if cooling["applies"]:
        method = (
            "a logistic regression" if cooling["weights"] else "their plain share, for want of a regression,"
        )
        rule = cooling["laplace"]
        caption += (
            f" With {cooling['season']} at {number(cooling['autumn'], 1, signed=True)} K, {method} gives "
            f"La Niña {percent(cooling['la_nina'])} if no El Niño comes. "
            f"After autumns in the same phase, {rule['neutral']} of {rule['cases']} were neutral, "
            f"so Laplace’s rule gives {percent(rule['la_nina'])}."
        )
    else:
        caption += " They do not apply while an El Niño is under way."
    pairs, regression = partial(charts.year_to_year, cooling), partial(charts.logistic, cooling)
    panels = [
        Panel("One year against the next, coloured by episode. The line is this year.", pairs),
        Panel("The logistic regression, with this year’s 90% interval.", regression),
    ]
    return Section(title, caption, panels)

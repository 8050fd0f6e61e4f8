"""A sweep's plots."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from covertlink.shared.experiments.records import Row

QUALITIES = {"psnr_db": "PSNR (dB)", "ssim": "SSIM", "ms_ssim": "MS-SSIM"}
MARKERS = "osD^v<>phXP"


def draw_all(rows: Sequence[Row]) -> dict[str, Figure]:
    """Those for which there are figures."""
    drawn = {name: quality(rows, name) for name in QUALITIES} | {"detection": detection(rows)}
    drawn |= rocs(rows)
    return {name: figure for name, figure in drawn.items() if any(a.lines for a in figure.axes)}


def quality(rows: Sequence[Row], name: str = "psnr_db") -> Figure:
    figure = _blank()
    titles = [*dict.fromkeys(row["title"] for row in rows)]
    for axes, role in zip(figure.subplots(1, 2), ("cover", "secret"), strict=True):
        key = f"{role}_{name}"
        for style, title in enumerate(titles):
            own = [row for row in rows if row["title"] == title and key in row]
            points = [(row["snr_db"], row[key], row["intervals"][key]) for row in own]
            _curve(axes, points, title, style)
            cut = [r for r in own if role == "secret" and r.get("secret_sent_share", 1) < 1]
            if cut:
                at = [r["snr_db"] for r in cut], [r[key] for r in cut]
                axes.plot(*at, "kx", markersize=7, label="Some secrets were cut short to fit")
        axes.set(xlabel="Bob's SNR (dB)", ylabel=QUALITIES[name], title=role.capitalize())
    return _finished(figure)


def detection(rows: Sequence[Row]) -> Figure:
    figure, curves = _blank(), dict[str, list[tuple[float, Row]]]()
    for row, detector, found in _judged(rows):
        curves.setdefault(f"{row['title']}: {detector}", []).append((row["snr_db"], found))
    for axes, key in zip(figure.subplots(1, 2), ("auc", "p_error"), strict=True):
        for style, (title, points) in enumerate(curves.items()):
            _curve(
                axes,
                [(x, found[key], found["intervals"][key]) for x, found in points],
                title,
                style,
            )
        label, top = ("AUC", 1.02) if key == "auc" else ("$P_E$", 0.62)
        axes.set(xlabel="Bob's SNR (dB)", ylabel=f"{label}; 0.5 is blind", ylim=(-0.02, top))
    return _finished(figure)


def rocs(rows: Sequence[Row]) -> dict[str, Figure]:
    curves: dict[float, dict[str, Row]] = {}
    for row, detector, found in _judged(rows):
        if found.get("roc"):
            curves.setdefault(row["snr_db"], {})[f"{row['title']}: {detector}"] = found["roc"]
    return {f"roc_{x:g}_db": roc(own, f"ROC at {x:g} dB") for x, own in sorted(curves.items())}


def roc(curves: dict[str, Row], title: str) -> Figure:
    figure = _blank()
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "k:")
    for label, curve in curves.items():
        axes.plot(curve["false_alarm_rate"], curve["detection_rate"], label=label)
    axes.set(xlabel="False alarms", ylabel="Detections", title=title, aspect=1)
    return _finished(figure)


def _judged(rows: Sequence[Row]) -> list[tuple[Row, str, Row]]:
    each = ((row, name, found) for row in rows for name, found in row["detection"].items())
    return [entry for entry in each if entry[2]["auc"] is not None]


def _curve(
    axes: Axes, points: list[tuple[float, float, list[float] | None]], label: str, style: int
) -> None:
    if points:
        x, y, spans = zip(*sorted(points), strict=True)
        colour, marker = f"C{style % 10}", MARKERS[style % len(MARKERS)]
        axes.plot(x, y, color=colour, marker=marker, markersize=4, label=label)
        low, high = zip(*(span or (at, at) for at, span in zip(y, spans, strict=True)), strict=True)
        axes.fill_between(x, low, high, color=colour, alpha=0.08, linewidth=0)
        axes.vlines(x, low, high, color=colour, alpha=0.35, linewidth=1)


def _blank() -> Figure:
    return Figure((11, 4), layout="constrained")


def _finished(figure: Figure) -> Figure:
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    named = {str(label): line for label, line in lines.items() if not str(label).startswith("_")}
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    if named:
        figure.legend(named.values(), named, loc="outside right upper", fontsize="small")
        figure.set_figheight(max(4, 0.21 * len(named)))
    return figure

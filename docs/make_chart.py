"""Draw the README's chart from the figures in performance.md. Run it with `make docs`."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent
# Each panel's bars, as a label and the start of a row's name.
PANELS = {
    "vs Gymnasium's best vectoriser": {
        "PlanarReach": "PlanarReach, vs the same as a MujocoEnv",
        "PickCube": "PickCube, vs the same as a MujocoEnv",
        **{
            f"{name}-v5": f"{name}-v5 on our engine, vs Gymnasium"
            for name in ("Reacher", "Pusher", "Ant")
        },
    },
    "vs EnvPool's best mode": {
        f"{name}-v5": f"{name}-v5 on our engine, vs EnvPool"
        for name in ("Reacher", "Pusher", "Ant")
    },
}


def ratios() -> dict[str, dict[str, float]]:
    page = (DOCS / "performance.md").read_text("utf-8")

    def of(row: str) -> float:
        (ratio,) = re.findall(rf"^\| {re.escape(row)}.*? \| ([\d.]+)x \(", page, re.MULTILINE)
        return float(ratio)

    return {
        title: {label: of(row) for label, row in bars.items()} for title, bars in PANELS.items()
    }


def draw() -> None:
    panels = ratios()
    figure = Figure((9, 2.6), layout="constrained")
    figure.suptitle("Steps a second on the same work, 256 slots, two cores")
    longest = max(max(bars.values()) for bars in panels.values())
    for axes, (title, bars) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.bar_label(
            axes.barh(list(bars), list(bars.values()), color="#3b78d8"), fmt="%.1fx", padding=3
        )
        axes.axvline(1, color="#222222", linewidth=1, linestyle=":")
        axes.set(
            title=title,
            xlim=(0, 1.12 * longest),
            ylim=(4.6, -0.6),
            xticks=[1],
            xticklabels=["the peer"],
        )
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "pictures" / "speed.png", dpi=120)


if __name__ == "__main__":
    draw()

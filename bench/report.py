"""Prints a suite's results as a table, and draws them as a chart."""

from dataclasses import dataclass, field
from html import escape
from statistics import geometric_mean

from bench.race import Result

OURS = ("weft", "weft ?")
NAME_WIDTH = 36


@dataclass
class Row:
    case: str
    work: float  # flops or bytes, by the table's unit
    results: dict[str, Result]

    def ratio(self, ours: str, peers: tuple[str, ...]) -> float | None:
        """How many times as fast as the fastest of the peers."""
        times = {name: result.best for name, result in self.results.items() if result.seconds}
        theirs = [times[name] for name in peers if name in times]
        return min(theirs) / times[ours] if theirs and ours in times else None


@dataclass
class Table:
    suite: str
    unit: str
    columns: tuple[str, ...]
    rivals: tuple[str, ...]
    rows: list[Row] = field(default_factory=list)

    def figure(self, row: Row, name: str) -> float | None:
        if name not in row.results or not row.results[name].seconds:
            return None
        seconds = row.results[name].best
        return seconds * 1e3 if self.unit == "ms" else row.work / seconds / 1e9

    def line(self, first: str, cells: list[str], last: str) -> str:
        widths = (max(len(name) + 2, 9) for name in self.columns)
        return f"{first:{NAME_WIDTH}}{''.join(map(str.rjust, cells, widths))}{last}"

    def heading(self) -> str:
        return self.line(f"{self.suite} ({self.unit})", list(self.columns), "    ratio  compile")

    def text_of(self, row: Row) -> str:
        figures = (self.figure(row, name) for name in self.columns)
        cells = ["-" if x is None else f"{x:.{2 if x < 10 else 1}f}" for x in figures]
        last = ""
        if ratio := row.ratio("weft", self.rivals):
            last = f"{ratio:8.2f}x{row.results['weft'].setup_seconds:7.2f} s"
        problems = [f"\n  {name}: {r.problem}" for name, r in row.results.items() if r.problem]
        return self.line(row.case, cells, last) + "".join(problems)

    def summary(self) -> str:
        peers = [(name,) for name in self.columns if name not in OURS]
        lines = []
        for ours in OURS:
            for against in dict.fromkeys([self.rivals, *peers]):
                ratios = [(x, row.case) for row in self.rows if (x := row.ratio(ours, against))]
                if ratios:
                    mean, (worst, case) = geometric_mean(x for x, _ in ratios), min(ratios)
                    label = f"best of {', '.join(against)}" if against[1:] else against[0]
                    lines.append(
                        f"  {ours} / {label}: geometric mean {mean:.2f}x over {len(ratios)}, "
                        f"worst {worst:.2f}x ({case})"
                    )
        return "\n".join(lines)

    def chart(self, title: str) -> str:
        """An SVG image with a group of bars for each case, in two columns."""
        panel, bar, labels, step = 400, 230, 110, 18
        figures = [{n: x for n in self.columns if (x := self.figure(r, n))} for r in self.rows]
        largest = max((x for group in figures for x in group.values()), default=1)
        height = step * max(map(len, figures)) + 44
        shapes = [f'<text x="12" y="24" font-size="14">{escape(title)}</text>']
        for index, (row, group) in enumerate(zip(self.rows, figures, strict=True)):
            x, y = index % 2 * panel + labels, index // 2 * height + 56
            shapes.append(f'<text x="{x}" y="{y}" font-weight="bold">{escape(row.case)}</text>')
            for name, figure in group.items():
                y += step
                length = round(bar * figure / largest)
                colour = "#c2410c" if name in OURS else "#94a3b8"
                shapes += [
                    f'<text x="{x - 6}" y="{y}" text-anchor="end">{escape(name)}</text>',
                    f'<rect x="{x}" y="{y - 11}" width="{length}" height="14" fill="{colour}"/>',
                    f'<text x="{x + length + 5}" y="{y}">{figure:.3g}</text>',
                ]
        size = f'width="{2 * panel}" height="{(len(figures) + 1) // 2 * height + 32}"'
        font = 'font-family="sans-serif" font-size="12"'
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
        return "\n".join([svg, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])

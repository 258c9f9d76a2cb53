"""The samples so far, kept in a JSON file and shown as a table."""

import json
import statistics
import sys
from dataclasses import asdict
from pathlib import Path

from .measure import Sample

MIB = 1 << 20


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.notes: list[str] = []
        self.samples: dict[str, dict[str, list[Sample]]] = {}

    def add(self, workload: str, case: str, sample: Sample) -> None:
        self.samples.setdefault(workload, {}).setdefault(case, []).append(sample)
        print(f"{workload}: {case}: {sample.wall_seconds:.2f} s", file=sys.stderr, flush=True)
        record = {"notes": self.notes, "samples": self.samples}
        self._path.write_text(json.dumps(record, default=asdict, indent=2) + "\n")

    def values(self, workload: str, case: str, measure: str) -> list[float]:
        values = (getattr(sample, measure) for sample in self.samples[workload][case])
        return [value for value in values if value is not None]

    def median(self, workload: str, case: str, measure: str = "wall_seconds") -> float:
        """Raises KeyError for a case that was not run."""
        return statistics.median(self.values(workload, case, measure))

    def speedup(self, workload: str, case: str, over: str = "baseline") -> float:
        return self.median(workload, over) / self.median(workload, case)

    def table(self) -> list[str]:
        lines = [
            "| Workload | Case | Runs | Wall, s | CPU, s | Peak, MiB | Written, MiB "
            "| Speed-up | New blobs, % |",
            "|---|---|" + "--:|" * 7,
        ]
        for workload, cases in self.samples.items():
            lines += [f"| {' | '.join(self._row(workload, case))} |" for case in cases]
        return lines

    def _row(self, workload: str, case: str) -> list[str]:
        def spread(measure: str, unit: float, digits: int) -> str:
            values = [value / unit for value in self.values(workload, case, measure)]
            if not values:
                return ""
            low, middle, high = (
                f"{pick:.{digits}f}"
                for pick in (min(values), statistics.median(values), max(values))
            )
            return middle if low == high else f"{middle} ({low}–{high})"

        cases = self.samples[workload]
        is_build = case == "buildah" or cases[case][0].new_share is not None
        compared = is_build and "baseline" in cases
        return [
            workload, case, str(len(cases[case])),
            spread("wall_seconds", 1, 2), spread("cpu_seconds", 1, 1),
            spread("peak_bytes", MIB, 0), spread("written_bytes", MIB, 0),
            f"{self.speedup(workload, case):.1f}x" if compared else "",
            spread("new_share", 0.01, 2),
        ]

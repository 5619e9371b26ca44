"""Training each of the fusion paper's five combiners."""

from functools import partial

from harness import BenchmarkResult, report_results, time_call

import rankcast as rc

if __name__ == "__main__":
    matchers = rc.simulate.two_matchers(517, seed=1)
    report_results(
        BenchmarkResult(
            f"Train {method}",
            "517 by 517",
            time_call(partial(rc.fit_fusion, matchers, method, cross_fit=False), 3)[0],
        )
        for method in rc.fusion.PAPER_METHODS
    )

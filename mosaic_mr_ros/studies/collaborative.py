"""Section 3.2 of Sugimoto et al. (2012): a partner sets the goal, and changes it as it tires."""

import numpy as np

from mosaic_mr_ros.studies import curves, protocol
from mosaic_mr_ros.studies.comparison import Published, compare
from mosaic_mr_ros.studies.protocol import Protocol, run_seed
from mosaic_mr_ros.studies.report import Report
from mosaic_mr_ros.studies.runner import Study
from mosaic_mr_ros.world.laws import FATIGUE, PARTNER_LIMIT

METHODS, VARIANTS = protocol.METHODS, tuple(protocol.VARIANTS)

PUBLISHED: Published = {  # the paper's mean and deviation in each case
    "paper": ((7.325, 0.169), (7.324, 0.085), (4.69, 0.179), (4.961, 0.156)),
    "mmrl": ((5.448, 1.479), (2.935, 2.576), (2.261, 2.912), (1.103, 1.646)),
}


def run(study: Study) -> None:
    pairs, fatigue = (10, FATIGUE / 5) if study.short else (50, FATIGUE)  # 50: as published
    plan = Protocol(("calm-left", "wind-left") * pairs, 100, PARTNER_LIMIT, fatigue)
    pool = pairs // 5  # blocks to a point of a learning curve: the paper's 1,000 trials
    results = study.each_method(run_seed, plan)

    report = Report(study, "Swing-up with a partner (Sugimoto et al., 2012, section 3.2)")
    compare(study, report, plan, results, PUBLISHED)
    report.text("## Figures\n\nNumbered as in the paper. All but the returns are those of seed 0.")
    for method, result in results.items():
        if method not in ("flat", "cdrl-4", "cdrl-16"):
            name = {"paper": "figure8ab", "mmrl": "figure9ab"}.get(method, method)
            caption = f"Return, the partner's effort and the RL modules of {method}."
            with report.figure(name, caption, 3, size=(8, 6.5), sharex=True) as axes:
                curves.draw_returns(axes[0], method, result, pool)
                effort = result["effort"][0].sum(axis=1).cumsum()
                axes[1].plot(np.arange(1, len(effort) + 1), effort, color="0.2")
                for flip in np.arange(fatigue, effort[-1], fatigue):
                    axes[1].axvline(effort.searchsorted(flip) + 1, color="0.8", zorder=0)
                axes[1].set(ylabel="partner's ∫|T| dt, Nm s", title="grey lines: the goal flips")
                curves.draw_responsibilities(axes[2], result)
                for each in axes:
                    each.label_outer()
    curves.draw_td_errors(report, {"paper": "figure8c", "mmrl": "figure9c"}, results)
    curves.draw_side_by_side(report, "figure10", ("cdrl-16", "cdrl-4"), results, pool)
    curves.draw_side_by_side(report, "flat", ("flat",), results, pool)
    report.write()
